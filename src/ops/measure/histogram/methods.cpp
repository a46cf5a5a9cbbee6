#include "ops/measure/histogram/methods.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace voxpace::histogram_detail {
namespace {

/// A variance within this share of the greatest is as good.
constexpr f64 near_tie = 1e-3;
/// Li's steps all go one way, so only rounding could keep them from ending.
constexpr int most_li_steps = 100000;

/// The variance between the classes, times the square of the count, for a cut after each level but the last.
template <class Weight, class Real>
std::vector<Real> variances_between(std::span<const Level> levels) {
  struct Class {
    Weight weight = 0;
    Real sum = 0;

    void add(const Level& level) {
      weight += static_cast<Weight>(level.count);
      sum += static_cast<Weight>(level.count) * static_cast<Real>(level.value);
    }
  };
  std::vector<Class> above(levels.size());
  for (std::size_t cut = levels.size() - 1; cut > 0; --cut) (above[cut - 1] = above[cut]).add(levels[cut]);
  std::vector<Real> variances(levels.size() - 1);
  Class below;
  for (std::size_t cut = 0; cut < variances.size(); ++cut) {
    below.add(levels[cut]);
    const Real gap = below.sum / below.weight - above[cut].sum / above[cut].weight;
    variances[cut] = below.weight * above[cut].weight * (gap * gap);
  }
  return variances;
}

template <class Values>
std::size_t first_greatest(const Values& values) {
  return static_cast<std::size_t>(std::ranges::max_element(values) - values.begin());
}

}  // namespace

std::size_t otsu_level(std::span<const Level> places, std::span<const Level> values, bool is_float32) {
  // The top of the curve is flat, so scikit-image's float32 sums decide between near ties. We round as it
  // does, and keep that choice unless it is clearly worse, as it is once those sums overflow or cancel.
  const std::size_t rounded = is_float32 ? first_greatest(variances_between<f32, f32>(values))
                                         : first_greatest(variances_between<f32, f64>(values));
  const std::vector<f64> variances = variances_between<f64, f64>(places);
  const std::size_t best = first_greatest(variances);
  return variances[rounded] >= (1 - near_tie) * variances[best] ? rounded : best;
}

i64 triangle_bin(std::span<const i64> counts) {
  const auto peak = static_cast<i64>(first_greatest(counts));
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

f64 li_threshold(std::span<const Level> levels, f64 tolerance) {
  // The sum and the count of the levels before each, and last of all.
  std::vector<Level> before(levels.size() + 1, {0, 0});
  for (std::size_t i = 0; i < levels.size(); ++i) {
    before[i + 1] = {before[i].value + levels[i].value * static_cast<f64>(levels[i].count),
                     before[i].count + levels[i].count};
  }
  const auto mean = [&](std::size_t first, std::size_t end) {
    return (before[end].value - before[first].value) /
           static_cast<f64>(before[end].count - before[first].count);
  };

  f64 threshold = mean(0, levels.size());
  for (int step = 0; step < most_li_steps; ++step) {
    const auto cut = static_cast<std::size_t>(
        std::ranges::upper_bound(levels.first(levels.size() - 1), threshold, {}, &Level::value) -
        levels.begin());
    const f64 background = mean(0, cut);
    const f64 foreground = mean(cut, levels.size());
    if (background == 0) break;
    const f64 last =
        std::exchange(threshold, (background - foreground) / (std::log(background) - std::log(foreground)));
    if (std::abs(threshold - last) <= tolerance) break;
  }
  return threshold;
}

}  // namespace voxpace::histogram_detail
