#include "ops/segment/distance/cpu/vectors.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/segment/distance/cpu/vectors.cpp"
#include <hwy/foreach_target.h>  // before highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxpace::distance_detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr auto squares_of_gaps = [] {
  std::array<f32, longest_near_reach + 2> squares{};
  for (std::size_t gap = 0; gap < squares.size(); ++gap) squares[gap] = static_cast<f32>(gap * gap);
  return squares;
}();

/// `moved(keys, gap)` moves a vector of keys. Two vectors go side by side, which
/// halves the branches that cannot be foreseen.
template <class T, class Move>
HWY_INLINE bool search_outwards(const T* keys, i64 count, i64 step, i64 reach, T* best, const Move& moved) {
  const hn::CappedTag<T, most_lanes / 2> d;
  const auto lanes = static_cast<i64>(hn::Lanes(d));
  // Beyond this, a vector's search costs more than the envelopes of its lanes.
  const i64 longest = longest_near_reach * 2 * lanes / most_lanes;
  const auto own_keys = [&](i64 i) HWY_ATTR {
    const auto exists = hn::FirstN(d, static_cast<std::size_t>(std::clamp<i64>(count - i, 0, lanes)));
    return hn::IfThenElseZero(exists, hn::LoadU(d, keys + i));
  };
  const auto nearer = [&](i64 i, i64 offset) HWY_ATTR {
    return hn::Min(hn::LoadU(d, keys + i - offset), hn::LoadU(d, keys + i + offset));
  };
  for (i64 i = 0; i < count; i += 2 * lanes) {
    auto low = own_keys(i);
    auto high = own_keys(i + lanes);
    for (i64 gap = 1; gap <= reach; ++gap) {
      if (hn::AllFalse(d, hn::Lt(moved(hn::Zero(d), gap), hn::Max(low, high)))) break;
      if (gap > longest) return false;
      low = hn::Min(low, moved(nearer(i, gap * step), gap));
      high = hn::Min(high, moved(nearer(i + lanes, gap * step), gap));
    }
    hn::StoreU(low, d, best + i);
    hn::StoreU(high, d, best + i + lanes);
  }
  return true;
}

bool search_squares(const Metric& metric, const f32* keys, i64 count, i64 step, f32* best) {
  const hn::CappedTag<f32, most_lanes / 2> d;
  const f32 weight = metric.weight;
  return search_outwards(keys, count, step, metric.reach, best,
                         [=](hn::Vec<decltype(d)> from, i64 gap) HWY_ATTR {
                           return hn::MulAdd(hn::Set(d, weight), hn::Set(d, squares_of_gaps[gap]), from);
                         });
}

/// A narrow key is a number whose upper half is the cost, which leaves the sign bit clear.
bool search_narrow_labels(const Metric& metric, const i64* keys, i64 count, i64 step, i64* best) {
  static_assert(std::endian::native == std::endian::little);
  const hn::CappedTag<i64, most_lanes / 2> d;
  const auto step_cost = static_cast<i64>(metric.step_cost << 32);
  return search_outwards(keys, count, step, metric.reach, best,
                         [=](hn::Vec<decltype(d)> from, i64 gap)
                             HWY_ATTR { return hn::Add(from, hn::Set(d, step_cost * gap * gap)); });
}

void scaled_roots(const f32* squares, i64 count, f32 unit, f32* distances) {
  const hn::ScalableTag<f32> d;
  const auto lanes = static_cast<i64>(hn::Lanes(d));
  i64 i = 0;
  for (; i + lanes <= count; i += lanes)
    hn::StoreU(hn::Mul(hn::Sqrt(hn::LoadU(d, squares + i)), hn::Set(d, unit)), d, distances + i);
  for (; i < count; ++i) distances[i] = std::sqrt(squares[i]) * unit;
}

}  // namespace voxpace::distance_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxpace::distance_detail {

HWY_EXPORT(search_squares);
HWY_EXPORT(search_narrow_labels);
HWY_EXPORT(scaled_roots);

bool search_near(KeyKind kind, const Metric& metric, const void* keys, i64 count, i64 step, void* best) {
  if (kind == KeyKind::square) {
    return HWY_DYNAMIC_DISPATCH(search_squares)(metric, static_cast<const f32*>(keys), count, step,
                                                static_cast<f32*>(best));
  }
  return kind == KeyKind::narrow_label &&
         HWY_DYNAMIC_DISPATCH(search_narrow_labels)(metric, static_cast<const i64*>(keys), count, step,
                                                    static_cast<i64*>(best));
}

void take_roots(std::span<const f32> squares, f32 unit, f32* distances) {
  HWY_DYNAMIC_DISPATCH(scaled_roots)(squares.data(), std::ssize(squares), unit, distances);
}

}  // namespace voxpace::distance_detail
#endif
