#include "ops/measure/histogram/methods.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "core/system/recycled.hpp"

namespace voxpace::histogram_detail {
namespace {

constexpr f64 infinity = std::numeric_limits<f64>::infinity();
/// A variance within this share of the greatest is as good.
constexpr f64 near_tie = 1e-3;
/// Li's steps all go one way, so only rounding could keep them from ending.
constexpr int most_li_steps = 100000;

/// The samples on one side of a threshold.
template <class Weight, class Real>
struct Class {
  Weight weight = 0;
  Real sum = 0;

  void add(i64 count, f64 value) {
    weight += static_cast<Weight>(count);
    sum += static_cast<Weight>(count) * static_cast<Real>(value);
  }
  Real mean() const { return sum / weight; }
  Class without(const Class& part) const { return {weight - part.weight, sum - part.sum}; }
  /// The variance between two classes, times the square of their count.
  Real variance_from(const Class& other) const {
    const Real gap = mean() - other.mean();
    return weight * other.weight * (gap * gap);
  }
};
using ExactClass = Class<f64, f64>;

/// The samples of some bins, whose values are their indices from `first` on.
ExactClass class_of(std::span<const i64> counts, std::size_t first = 0) {
  ExactClass all;
  for (std::size_t i = 0; i < counts.size(); ++i) all.add(counts[i], static_cast<f64>(first + i));
  return all;
}

/// The first of the greatest.
template <class Real>
struct Best {
  std::size_t bin = 0;
  Real variance = -1;

  void offer(std::size_t other_bin, Real other_variance) {
    if (other_variance > variance) *this = {other_bin, other_variance};
  }
};

/// Otsu's bin with scikit-image's rounding: counts are float32, and each class is summed from its own end.
template <class Real>
std::size_t rounded_otsu_bin(std::span<const i64> counts, const BinValues& values) {
  const Array array = recycled_array(DType::uint8, {std::ssize(counts), sizeof(Class<f32, Real>)});
  auto* const first = reinterpret_cast<Class<f32, Real>*>(array.data());
  auto* end = first;
  Class<f32, Real> above;
  for (std::size_t bin = counts.size() - 1; bin > 0; --bin) {
    if (counts[bin] == 0) continue;
    above.add(counts[bin], values.at(bin));
    *end++ = above;
  }
  Class<f32, Real> below;
  Best<Real> best;
  for (std::size_t bin = 0; end != first; ++bin) {
    if (bin > 0 && counts[bin] == 0) continue;
    below.add(counts[bin], values.at(bin));
    best.offer(bin, below.variance_from(*--end));
  }
  return best.bin;
}

/// The samples of a stretch up to any value, from sums that are kept at every few bins.
class RunningSums {
 public:
  explicit RunningSums(const Stretch& stretch) : stretch_(stretch), kept_(1) {
    for (std::size_t end = spacing; end <= stretch.counts.size(); end += spacing)
      kept_.push_back(before(end, end - spacing));
  }

  void add_up_to(f64 value, ExactClass& total) const {
    const f64 bins = std::floor((value - stretch_.first) / stretch_.step) + 1;
    const auto end =
        static_cast<std::size_t>(std::clamp(bins, 0.0, static_cast<f64>(stretch_.counts.size())));
    const ExactClass own = before(end, end / spacing * spacing);
    total = {total.weight + own.weight, total.sum + stretch_.first * own.weight + stretch_.step * own.sum};
  }

 private:
  static constexpr std::size_t spacing = 256;

  ExactClass before(std::size_t end, std::size_t kept_bin) const {
    const ExactClass& earlier = kept_[kept_bin / spacing];
    const ExactClass rest = class_of(stretch_.counts.subspan(kept_bin, end - kept_bin), kept_bin);
    return {earlier.weight + rest.weight, earlier.sum + rest.sum};
  }

  Stretch stretch_;
  std::vector<ExactClass> kept_;
};

}  // namespace

i64 otsu_bin(std::span<const i64> counts, const BinValues& values) {
  // The top of the curve is flat, so scikit-image's float32 sums decide between near ties. We keep its choice
  // unless that is clearly worse, as it is once those sums overflow or cancel.
  const std::size_t rounded =
      (values.are_float32 ? rounded_otsu_bin<f32> : rounded_otsu_bin<f64>)(counts, values);
  const ExactClass all = class_of(counts);
  ExactClass below;
  Best<f64> best;
  f64 rounded_variance = 0;
  for (std::size_t bin = 0; bin + 1 < counts.size(); ++bin) {
    if (counts[bin] == 0) continue;
    below.add(counts[bin], static_cast<f64>(bin));
    // As variance_from, with one division in place of two.
    const ExactClass above = all.without(below);
    const f64 gap = above.sum * below.weight - below.sum * above.weight;
    const f64 variance = gap * gap / (below.weight * above.weight);
    best.offer(bin, variance);
    if (bin == rounded) rounded_variance = variance;
  }
  return static_cast<i64>(rounded_variance >= (1 - near_tie) * best.variance ? rounded : best.bin);
}

i64 triangle_bin(std::span<const i64> counts) {
  const i64 peak = std::ranges::max_element(counts) - counts.begin();
  const i64 last = std::ssize(counts) - 1;
  const bool has_upper_tail = peak < last - peak;
  const i64 steps = has_upper_tail ? last - peak : peak;
  const auto bin_at = [&](i64 step) { return has_upper_tail ? last - step : step; };

  const auto height = static_cast<f64>(counts[peak]);
  const auto width = static_cast<f64>(steps);
  const f64 length = std::sqrt(height * height + width * width);
  const auto depth_at = [&](i64 step) {
    return height / length * static_cast<f64>(step) - width / length * static_cast<f64>(counts[bin_at(step)]);
  };
  i64 deepest = 0;
  for (i64 step = 1; step < steps; ++step) deepest = depth_at(step) > depth_at(deepest) ? step : deepest;
  return bin_at(deepest);
}

f64 least_gap(std::span<const Stretch> stretches) {
  const f64 finest_step = std::ranges::min(stretches, {}, &Stretch::step).step;
  f64 gap = infinity;
  f64 last = -infinity;
  for (const auto& [counts, first, step] : stretches) {
    for (std::size_t bin = 0; bin < counts.size(); ++bin) {
      if (counts[bin] == 0) continue;
      const f64 value = first + static_cast<f64>(bin) * step;
      gap = std::min(gap, value - std::exchange(last, value));
      if (gap < 2 * finest_step) return 0;
    }
  }
  return gap;
}

f64 li_threshold(std::span<const Stretch> stretches, f64 tolerance) {
  const std::vector<RunningSums> sums(stretches.begin(), stretches.end());
  const auto up_to = [&](f64 value) {
    ExactClass total;
    for (const RunningSums& each : sums) each.add_up_to(value, total);
    return total;
  };
  const ExactClass all = up_to(infinity);
  f64 threshold = all.weight > 0 ? all.mean() : 0;
  for (int step = 0; step < most_li_steps; ++step) {
    const ExactClass below = up_to(threshold);
    const f64 background = below.mean();
    const f64 foreground = all.without(below).mean();
    const f64 next = (background - foreground) / (std::log(background) - std::log(foreground));
    // A background of nothing but the least value has no logarithm.
    if (background == 0 || !std::isfinite(next)) break;
    if (std::abs(next - std::exchange(threshold, next)) <= tolerance) break;
  }
  return threshold;
}

}  // namespace voxpace::histogram_detail
