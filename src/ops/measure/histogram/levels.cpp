#include "ops/measure/histogram/levels.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "ops/measure/histogram/edges.hpp"

namespace voxpace::histogram_detail {
namespace {

/// As in scikit-image, Otsu's and the triangle method cut floats into this many bins.
constexpr i64 float_bins = 256;
/// Integers have a bin each, unless that makes more than max_bins. Then they have up to this many.
constexpr int wide_integer_bits = 16;
/// Li's method needs means, so for it floats and wide integers are rounded to up to this many levels.
constexpr int rounding_bits = 20;
/// If most samples lie within this many of those from the median, as beside an outlier, they are too coarse.
constexpr i64 crowded_levels = 512;

}  // namespace

Levels::Levels(DType dtype, ThresholdMethod method, const KeyRange& keys)
    : dtype_(dtype), method_(method), keys_(keys) {
  if (keys.is_empty() || !is_below(value_of(dtype, keys.first), value_of(dtype, keys.last))) return;
  const u64 span = keys.last - keys.first;
  const bool is_narrow = span < max_bins;
  if (method == ThresholdMethod::li && (is_float(dtype) || !is_narrow)) {
    exponent_ = distance_exponent(dtype, keys) + 1 - rounding_bits;
    bins_ = bins_of_rounding(dtype, keys, *exponent_);
    return;
  }
  // Floats that are too close together for equal bins are few, and have a bin each.
  if (is_float(dtype)) edges_ = edges_of_samples(dtype, keys, float_bins);
  bins_ =
      edges_ ? bins_between(dtype, *edges_, keys)
             : bins_of_keys(keys, is_narrow ? 0 : static_cast<int>(std::bit_width(span)) - wide_integer_bits);
}

bool Levels::may_be_crowded(DType dtype, ThresholdMethod method) {
  return method == ThresholdMethod::li && size_of(dtype) >= 4;
}

std::optional<KeyRange> Levels::crowded_range(const RunningSums& sums) const {
  if (!exponent_) return std::nullopt;
  const f64 half = std::floor(sums.all().weight / 2);
  const i64 median = sums.bin_of_rank(half);
  const i64 first = std::max<i64>(median - crowded_levels, 0);
  const i64 end = std::min(median + crowded_levels, bins_.count);
  if (sums.before(end).without(sums.before(first)).weight <= half) return std::nullopt;

  const auto start_of = [&](i64 bin) {
    return first_key_where(keys_, [&](u64 key) { return rounded_index(dtype_, bins_, key) >= bin; });
  };
  const KeyRange crowded{start_of(first), end == bins_.count ? keys_.last : start_of(end) - 1};
  const bool has_two_values = is_below(value_of(dtype_, crowded.first), value_of(dtype_, crowded.last));
  return has_two_values ? std::optional(crowded) : std::nullopt;
}

/// The centre of a bin of floats, and the greatest value of a bin of keys.
Number Levels::value_of_bin(i64 bin) const {
  if (!edges_) {
    const u64 above_first = (static_cast<u64>(bin + 1) << bins_.shift) - 1;
    return value_of(dtype_, keys_.first + std::min(above_first, bins_.span));
  }
  if (dtype_ == DType::float32)
    return f64{std::midpoint(edges_->data<f32>()[bin], edges_->data<f32>()[bin + 1])};
  return std::midpoint(edges_->data<f64>()[bin], edges_->data<f64>()[bin + 1]);
}

Number Levels::by_otsu(const Counts& counts) const {
  std::vector<f64> centres(edges_ ? bins_.count : 0);
  for (i64 bin = 0; bin < std::ssize(centres); ++bin) centres[bin] = to_double(value_of_bin(bin));
  // scikit-image has no result for other bins than those and single integers, so nothing has to round like
  // it.
  const f64 first = is_float(dtype_) || bins_.shift > 0 ? 0 : to_double(value_of(dtype_, keys_.first));
  return value_of_bin(otsu_bin(counts, {centres, first, dtype_ == DType::float32}));
}

Number Levels::by_li(const Counts& counts, Recount recount) const {
  // Values are in steps above the least sample. The levels of a crowded range replace the ones that it
  // covers.
  const int exponent = exponent_.value_or(0);
  const RunningSums sums(counts);
  std::optional<RunningSums> finer_sums;
  std::vector<Stretch> stretches{{&sums, 0, bins_.count}};
  if (const std::optional<KeyRange> crowded = crowded_range(sums)) {
    const Levels finer(dtype_, method_, *crowded);
    const i64 end = rounded_index(dtype_, bins_, crowded->last) + 1;
    stretches = {{&sums, 0, rounded_index(dtype_, bins_, crowded->first)},
                 {&finer_sums.emplace(recount(finer.bins_)), 0, finer.bins_.count,
                  distance_in(dtype_, {keys_.first, crowded->first}, exponent),
                  std::ldexp(1.0, finer.exponent_.value_or(0) - exponent)},
                 {&sums, end, bins_.count, static_cast<f64>(end)}};
  }
  // As in scikit-image, it ends within half the least distance between two floats, or half of 1.
  const f64 steps =
      li_threshold(stretches, (is_float(dtype_) ? least_gap(stretches) : std::ldexp(1.0, -exponent)) / 2);

  const f64 least = to_double(value_of(dtype_, keys_.first));
  const f64 found = std::ldexp(std::ldexp(least, -exponent) + steps, exponent);
  // Rounding must leave the least sample in the background, and the greatest in the foreground.
  if (!is_float(dtype_)) {
    if (std::abs(found) < 0x1p52) return found;
    const f64 above_first = std::min(std::ldexp(steps, exponent), std::nextafter(0x1p64, 0));
    return value_of(dtype_,
                    keys_.first + std::min(static_cast<u64>(above_first), keys_.last - keys_.first - 1));
  }
  const f64 bounded = std::clamp(found, least, to_double(value_of(dtype_, keys_.last - 1)));
  return dtype_ == DType::float32 ? f64{static_cast<f32>(bounded)} : bounded;
}

Number Levels::threshold(const Counts& counts, Recount recount) const {
  if (keys_.is_empty()) return std::numeric_limits<f64>::quiet_NaN();
  if (bins_.count == 0) return value_of(dtype_, keys_.last);
  switch (method_) {
    case ThresholdMethod::li: return by_li(counts, recount);
    case ThresholdMethod::triangle: return value_of_bin(triangle_bin(counts));
    default: return by_otsu(counts);
  }
}

}  // namespace voxpace::histogram_detail
