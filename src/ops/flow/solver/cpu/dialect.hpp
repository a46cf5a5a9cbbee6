#pragma once

// Makes the steps, which are in the kernels' dialect, valid C++.

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>

#include "core/numbers.hpp"

#define FUNCTION HWY_INLINE HWY_MAYBE_UNUSED
#define CONSTANT constexpr
// For loops that a GPU's compiler would take long to unroll, to no gain.
#define NO_UNROLL
#ifdef __GNUC__
#define UNROLL _Pragma("GCC unroll 8")
// GCC cannot vectorise such a loop once it has unrolled it.
#define EACH_CANDIDATE(index) _Pragma("GCC unroll 1") for (i32 index = 0; index < MOST_CANDIDATES; ++index)
#else
#define UNROLL
#define EACH_CANDIDATE(index) for (i32 index = 0; index < MOST_CANDIDATES; ++index)
#endif
#if defined(__GNUC__) && !defined(__clang__)
#define INDEPENDENT _Pragma("GCC ivdep")
#else
#define INDEPENDENT
#endif

namespace voxpace::flow_detail {

using std::fma;
using std::sqrt;

// By value, unlike the standard ones, so that loops over them are vectorised.
template <class T>
constexpr T min(T a, T b) {
  return b < a ? b : a;
}
template <class T>
constexpr T max(T a, T b) {
  return a < b ? b : a;
}
constexpr i32 clamp(i32 value, i32 low, i32 high) { return min(max(value, low), high); }

constexpr u32 f32_bits(f32 value) { return std::bit_cast<u32>(value); }
constexpr f32 f32_from_bits(u32 bits) { return std::bit_cast<f32>(bits); }

inline u32 atomic_peek32(u32* word) { return std::atomic_ref(*word).load(std::memory_order_relaxed); }
inline u32 atomic_add32(u32* word, u32 term) {
  return std::atomic_ref(*word).fetch_add(term, std::memory_order_relaxed);
}
inline void add_to_u64(u64* word, u64 term) {
  std::atomic_ref(*word).fetch_add(term, std::memory_order_relaxed);
}

inline u32 atomic_max32(u32* word, u32 value) {
  u32 held = atomic_peek32(word);
  while (held < value &&
         !std::atomic_ref(*word).compare_exchange_weak(held, value, std::memory_order_relaxed)) {
  }
  return held;
}

}  // namespace voxpace::flow_detail
