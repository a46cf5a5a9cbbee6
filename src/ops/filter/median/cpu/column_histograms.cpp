#include "ops/filter/median/cpu/column_histograms.hpp"

#include <algorithm>
#include <array>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/filter/median/cpu/column_histograms.cpp"
#include <hwy/foreach_target.h>  // before highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxpace::median_detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t levels = 256;

/// For each level, the keys of a column that are at most that.
struct alignas(64) Column {
  std::array<u8, levels> at_most;
};

/// Zeros and then ones. From `levels - key` on, it is the column of that key alone.
constexpr auto step = [] {
  std::array<u8, 2 * levels> values{};
  std::fill(values.begin() + levels, values.end(), 1);
  return values;
}();

/// A `leaving` key of `levels` stands for none.
HWY_INLINE void exchange(Column& column, std::size_t entering, std::size_t leaving) {
  const hn::ScalableTag<u8> tag;
  for (std::size_t level = 0; level < levels; level += hn::Lanes(tag)) {
    const auto change = hn::Sub(hn::LoadU(tag, &step[levels - entering + level]),
                                hn::LoadU(tag, &step[levels - leaving + level]));
    hn::Store(hn::Add(hn::Load(tag, &column.at_most[level]), change), tag, &column.at_most[level]);
  }
}

void filter_row(const BytePlane plane, const Column* columns, u8* medians) {
  constexpr hn::ScalableTag<i16> tag;
  constexpr std::size_t lanes = hn::MaxLanes(tag);
  const auto counts = [&](i64 x, std::size_t part) HWY_ATTR {
    return hn::PromoteTo(tag, hn::Load(hn::Rebind<u8, decltype(tag)>(), &columns[x].at_most[part * lanes]));
  };
  // The window's counts start below 0, so that they are negative for just the levels below the median.
  hn::Vec<decltype(tag)> window[levels / lanes];
  for (auto& part : window)
    part = hn::Set(tag, static_cast<i16>(-1 - plane.window_height * plane.window_width / 2));
  for (i64 x = 0; x < plane.window_width - 1; ++x) {
    for (std::size_t part = 0; part < levels / lanes; ++part)
      window[part] = hn::Add(window[part], counts(x, part));
  }
  for (i64 x = 0; x < plane.width; ++x) {
    std::size_t median = 0;
    for (std::size_t part = 0; part < levels / lanes; ++part) {
      const auto whole = hn::Add(window[part], counts(x + plane.window_width - 1, part));
      median += hn::CountTrue(tag, hn::Lt(whole, hn::Zero(tag)));
      window[part] = hn::Sub(whole, counts(x, part));
    }
    medians[x] = static_cast<u8>(median);
  }
}

void filter_plane(const BytePlane& plane) {
  std::vector<Column> columns(plane.width + plane.window_width - 1);
  for (i64 y = 1 - plane.window_height; y < plane.height; ++y) {
    const u8* entering = plane.keys + (y + plane.window_height - 1) * plane.pitch;
    const u8* leaving = y > 0 ? plane.keys + (y - 1) * plane.pitch : nullptr;
    for (Column& column : columns) exchange(column, *entering++, leaving != nullptr ? *leaving++ : levels);
    if (y >= 0) filter_row(plane, columns.data(), plane.medians + y * plane.pitch);
  }
}

}  // namespace voxpace::median_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxpace::median_detail {

HWY_EXPORT(filter_plane);

void filter_by_column_histograms(const BytePlane& plane) { HWY_DYNAMIC_DISPATCH(filter_plane)(plane); }

}  // namespace voxpace::median_detail
#endif
