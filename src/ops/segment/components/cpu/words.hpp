#pragma once

// What the code that is shared with kernels expects, and the constants of the CPU path.

#include <array>
#include <atomic>
#include <bit>
#include <limits>

#include "ops/segment/components/runs.hpp"

namespace voxpace::components_detail {

using Word = u64;
inline constexpr int WORD_BITS = 64;
inline constexpr int WORD_BITS_LOG2 = 6;

/// A thread need not give up.
inline constexpr u32 MOST_STEPS = std::numeric_limits<u32>::max();

inline u32 stale_peek32(u32* word) { return std::atomic_ref(*word).load(std::memory_order_relaxed); }

inline void shorten_path(u32* parent, u32 ancestor) {
  std::atomic_ref(*parent).store(ancestor, std::memory_order_relaxed);
}

inline u32 atomic_cas32(u32* word, u32 expected, u32 desired) {
  std::atomic_ref(*word).compare_exchange_strong(expected, desired, std::memory_order_relaxed);
  return expected;
}

/// The words of one task.
inline constexpr i64 range_length = 4096;

/// For each pattern of starts after a vector's first lane, how many there are up to each lane.
inline constexpr auto starts_through = [] {
  std::array<std::array<i32, most_id_lanes>, 1 << (most_id_lanes - 1)> counts{};
  for (std::size_t starts = 0; starts < counts.size(); ++starts) {
    for (std::size_t lane = 0; lane < most_id_lanes; ++lane)
      counts[starts][lane] = std::popcount(starts & ((1U << lane) - 1));
  }
  return counts;
}();

}  // namespace voxpace::components_detail
