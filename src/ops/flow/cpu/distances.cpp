#include "ops/flow/cpu/distances.hpp"

#include <algorithm>
#include <array>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/flow/cpu/distances.cpp"
#include <hwy/foreach_target.h>  // before highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxpace::flow_detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using SumOf = std::conditional_t<std::is_floating_point_v<T>, f64, u64>;
template <class T>
using Sums = std::array<SumOf<T>, shifts_at_once>;

template <class T>
constexpr bool has_vectors =
    std::is_floating_point_v<T> || (sizeof(T) < sizeof(u64) && HWY_TARGET != HWY_SCALAR);

/// Samples side by side, at the same offset in both frames.
struct Stretch {
  i64 offset;
  i64 samples;
};

std::vector<Stretch> stretches_of(std::span<const Run> runs, i64 pitch, i64 channels, i64 longest) {
  std::vector<Stretch> stretches;
  stretches.reserve(2 * runs.size());
  for (const Run run : runs) {
    const i64 start = run.y * pitch + run.x * channels;
    const i64 end = start + run.length * channels;
    for (i64 at = start; at < end; at += longest) stretches.push_back({at, std::min(longest, end - at)});
  }
  return stretches;
}

template <class T>
  requires(!has_vectors<T>)
Sums<T> sum_shifts(const T* a, const T* b, i64 channels, std::span<const Stretch> stretches) {
  Sums<T> sums{};
  for (u64& total : sums) {
    u64 sum = 0;
    bool wrapped = false;
    for (const auto [offset, samples] : stretches) {
      for (i64 i = offset; i < offset + samples; ++i) {
        const u64 distance = std::max(a[i], b[i]) - std::min(a[i], b[i]);
        sum += distance;
        if constexpr (sizeof(T) == sizeof(u64)) wrapped |= sum < distance;
      }
    }
    total = wrapped ? std::numeric_limits<u64>::max() : sum;
    b += channels;
  }
  return sums;
}

/// The absolute differences where `mask` is set, summed into 64-bit lanes.
template <class D, class V, class M>
HWY_INLINE auto distances(D d, V a, V b, M mask) {
  if constexpr (std::is_floating_point_v<hn::TFromD<D>>) {
    return hn::IfThenElseZero(mask, hn::Abs(hn::Sub(a, b)));
  } else {
    // Masking `a` with the two extremes makes both differences 0, and is done once for all shifts.
    const V each = hn::Or(hn::SaturatedSub(hn::IfThenElseZero(mask, a), b),
                          hn::SaturatedSub(b, hn::Or(a, hn::VecFromMask(d, hn::Not(mask)))));
    const auto sum_of_bytes = [](V v)
                                  HWY_ATTR { return hn::SumsOf8(hn::BitCast(hn::Repartition<u8, D>(), v)); };
    if constexpr (sizeof(hn::TFromD<D>) == 1) {
      return sum_of_bytes(each);
    } else {
      // The upper bytes count 256 times, and the first term has them once.
      const auto upper = sum_of_bytes(hn::ShiftRight<8>(each));
      return hn::Add(sum_of_bytes(each), hn::Sub(hn::ShiftLeft<8>(upper), upper));
    }
  }
}

/// No stretch is longer than a vector.
template <class T>
  requires has_vectors<T>
HWY_NOINLINE Sums<T> sum_shifts(const T* a, const T* b, i64 channels, std::span<const Stretch> stretches) {
  const hn::ScalableTag<T> d;
  const hn::ScalableTag<SumOf<T>> wide;
  decltype(hn::Zero(wide)) totals[shifts_at_once];
#pragma GCC unroll 8  // so that the totals stay in registers
  for (auto& total : totals) total = hn::Zero(wide);
  for (const auto [offset, samples] : stretches) {
    const auto mask = hn::FirstN(d, static_cast<std::size_t>(samples));
    const auto mine = hn::LoadU(d, a + offset);
    for (i64 shift = 0; shift < shifts_at_once; ++shift)
      totals[shift] =
          hn::Add(totals[shift], distances(d, mine, hn::LoadU(d, b + shift * channels + offset), mask));
  }
  Sums<T> sums;
  for (i64 shift = 0; shift < shifts_at_once; ++shift)
    sums[shift] = hn::GetLane(hn::SumOfLanes(wide, totals[shift]));
  return sums;
}

template <class T, class Cost>
void fill_rows(const PaddedFrames& frames, std::span<const Run> runs, const WindowRows& rows) {
  const i64 side = rows.side;
  const i64 radius = side / 2;
  const i64 margin = frames.margin_x;
  const i64 channels = frames.a.shape()[2];
  const i64 pitch = frames.a.strides()[0] / i64{sizeof(T)};
  const i64 longest = has_vectors<T> ? static_cast<i64>(hn::Lanes(hn::ScalableTag<T>())) : pitch;
  const std::vector<Stretch> stretches = stretches_of(runs, pitch, channels, longest);
  for (i64 y = rows.top; y < rows.bottom; ++y) {
    const T* b = frames.b.data<const T>() + std::clamp(y - radius, -frames.margin_y, frames.margin_y) * pitch;
    Cost* centre = static_cast<Cost*>(rows.window) + y * side + radius;
    for (i64 dx = -margin; dx <= margin; dx += shifts_at_once) {
      const Sums<T> sums = sum_shifts(frames.a.data<const T>(), b + dx * channels, channels, stretches);
      for (i64 i = 0; i < shifts_at_once && dx + i <= margin; ++i)
        centre[dx + i] = static_cast<Cost>(sums[i]);
    }
    std::fill(centre - radius, centre - margin, centre[-margin]);
    std::fill(centre + margin + 1, centre + radius + 1, centre[margin]);
  }
}

void fill_rows_of_any_type(const PaddedFrames& frames, std::span<const Run> runs, const WindowRows& rows) {
  switch (frames.a.dtype()) {
    case DType::uint8: fill_rows<u8, u64>(frames, runs, rows); break;
    case DType::uint16: fill_rows<u16, u64>(frames, runs, rows); break;
    case DType::uint64: fill_rows<u64, u64>(frames, runs, rows); break;
    default: (is_float(rows.dtype) ? fill_rows<f64, f64> : fill_rows<f64, u64>)(frames, runs, rows);
  }
}

}  // namespace voxpace::flow_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxpace::flow_detail {

HWY_EXPORT(fill_rows_of_any_type);

void sum_distances(const PaddedFrames& frames, std::span<const Run> runs, const WindowRows& rows) {
  HWY_DYNAMIC_DISPATCH(fill_rows_of_any_type)(frames, runs, rows);
}

}  // namespace voxpace::flow_detail
#endif
