#include "ops/filter/morphology/cpu/rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/filter/morphology/cpu/rows.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>  // before highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxpace::morphology_detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// The compiler vectorises the plain loops.

template <class Word>
void to_keys(u8* HWY_RESTRICT keys, const u8* HWY_RESTRICT samples, i64 bytes, const Keys& rule) {
  const Keys own = rule;
  for (i64 i = 0; i < bytes / i64{sizeof(Word)}; ++i)
    reinterpret_cast<Word*>(keys)[i] = key_of(reinterpret_cast<const Word*>(samples)[i], &own);
}

template <class Word>
void to_samples(u8* HWY_RESTRICT samples, const u8* HWY_RESTRICT keys, i64 bytes, const Keys& rule) {
  const Keys own = rule;
  for (i64 i = 0; i < bytes / i64{sizeof(Word)}; ++i)
    reinterpret_cast<Word*>(samples)[i] = sample_of(reinterpret_cast<const Word*>(keys)[i], &own);
}

/// `keys`, or those at an offset from `others` where they are greater.
template <bool is_bits, class Vector, class Word>
HWY_INLINE Vector greater(Vector keys, const Word* others, u32 offset) {
  const hn::DFromV<Vector> d;
  if constexpr (is_bits) {
    const auto shift = static_cast<int>(offset % 64);
    const Vector low = hn::ShiftRightSame(hn::LoadU(d, others + offset / 64), shift);
    const Vector high =
        hn::ShiftLeftSame(hn::ShiftLeft<1>(hn::LoadU(d, others + offset / 64 + 1)), 63 - shift);
    return hn::Or(keys, hn::Or(low, high));
  } else {
    return hn::Max(keys, hn::LoadU(d, others + offset));
  }
}

template <class Word, bool is_bits = false>
void maximum(u8* out_bytes, const u8* first_bytes, const u8* other_bytes, std::span<const i32> offsets,
             i64 bytes, Upcoming upcoming) {
  constexpr i64 line_bytes = 64;
  const hn::ScalableTag<Word> d;
  const auto lanes = static_cast<i64>(hn::Lanes(d));
  auto* const out = reinterpret_cast<Word*>(out_bytes);
  const auto* const first = reinterpret_cast<const Word*>(first_bytes);
  const auto* const others = reinterpret_cast<const Word*>(other_bytes);
  constexpr i64 size = sizeof(Word);
  const i64 count = ceil_div(bytes, size);
  i64 i = 0;
  for (; i + 4 * lanes <= count; i += 4 * lanes) {
    if (upcoming.input != nullptr) {
      for (i64 at = round_up(i * size, line_bytes); at < (i + 4 * lanes) * size; at += line_bytes) {
        hwy::Prefetch(upcoming.input + at);
        hwy::Prefetch(upcoming.result + at);
      }
    }
    auto a = hn::LoadU(d, first + i);
    auto b = hn::LoadU(d, first + i + lanes);
    auto c = hn::LoadU(d, first + i + 2 * lanes);
    auto e = hn::LoadU(d, first + i + 3 * lanes);
    for (const i32 offset : offsets) {
      a = greater<is_bits>(a, others + i, offset);
      b = greater<is_bits>(b, others + i + lanes, offset);
      c = greater<is_bits>(c, others + i + 2 * lanes, offset);
      e = greater<is_bits>(e, others + i + 3 * lanes, offset);
    }
    hn::StoreU(a, d, out + i);
    hn::StoreU(b, d, out + i + lanes);
    hn::StoreU(c, d, out + i + 2 * lanes);
    hn::StoreU(e, d, out + i + 3 * lanes);
  }
  for (; i < count; i += lanes) {
    auto keys = hn::LoadU(d, first + i);
    for (const i32 offset : offsets) keys = greater<is_bits>(keys, others + i, offset);
    hn::StoreU(keys, d, out + i);
  }
}

RowFunctions functions_for(int sample_bits) {
  if (sample_bits == 1) return {to_keys<u64>, to_samples<u64>, maximum<u64, true>};
  return visit_size(sample_bits / 8, []<class Word>(Word) {
    return RowFunctions{to_keys<Word>, to_samples<Word>, maximum<Word>};
  });
}

template <class T, bool is_bits = false>
HWY_NOINLINE void subtract(const View& minuend, const View& values, i64 first, i64 count) {
  const T* HWY_RESTRICT const from = minuend.data<const T>() + first;
  T* HWY_RESTRICT const results = values.data<T>() + first;
  for (i64 i = 0; i < count; ++i) {
    if constexpr (is_bits) {
      results[i] ^= from[i];
    } else {
      results[i] = static_cast<T>(from[i] - results[i]);
    }
  }
}

void subtract_typed(DType dtype, const View& minuend, const View& values, i64 first, i64 count) {
  switch (dtype) {
    case DType::boolean: subtract<u64, true>(minuend, values, first, count); break;
    case DType::float32: subtract<f32>(minuend, values, first, count); break;
    case DType::float64: subtract<f64>(minuend, values, first, count); break;
    default: visit_size(size_of(dtype), [&]<class T>(T) { subtract<T>(minuend, values, first, count); });
  }
}

}  // namespace voxpace::morphology_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxpace::morphology_detail {

HWY_EXPORT(functions_for);
HWY_EXPORT(subtract_typed);

RowFunctions row_functions(int sample_bits) { return HWY_DYNAMIC_DISPATCH(functions_for)(sample_bits); }

void subtract_range(DType dtype, const View& minuend, const View& values, i64 first, i64 count) {
  HWY_DYNAMIC_DISPATCH(subtract_typed)(dtype, minuend, values, first, count);
}

}  // namespace voxpace::morphology_detail
#endif
