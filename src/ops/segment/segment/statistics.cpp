#include "ops/segment/segment/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>

#include "core/shape.hpp"
#include "voxpace/histogram.hpp"

namespace voxpace::segment_detail {
namespace {

constexpr i64 most_lattice_samples = 4096;
constexpr i64 bins = 2048;

template <class T>
std::vector<double> as_doubles(const View& dense) {
  return {dense.data<const T>(), dense.data<const T>() + dense.size()};
}

i64 lattice_step(const Dims& shape) {
  // Odd steps do not lock on to a camera's mosaic.
  for (i64 step = 1;; step += 2) {
    i64 samples = 1;
    for (const i64 extent : shape) samples *= ceil_div(extent, step);
    if (samples <= most_lattice_samples) return step;
  }
}

/// Whether the lattice samples other than `padding` form one stretch in each row, wider than an object.
bool is_one_wide_field(const Dims& shape, std::span<const double> samples, double padding) {
  constexpr i64 least_width = 100;
  constexpr i64 padded_per_enclosed = 50;
  const i64 step = lattice_step(shape);
  const i64 columns = ceil_div(shape.back(), step);
  const auto is_field = [=](double each) { return each != padding; };
  i64 rows = 0;
  i64 spanned = 0;
  for (i64 start = 0; start < std::ssize(samples); start += columns) {
    const std::span row = samples.subspan(start, columns);
    const auto first = std::ranges::find_if(row, is_field);
    if (first == row.end()) continue;
    ++rows;
    spanned += std::find_if(row.rbegin(), row.rend(), is_field).base() - first;
  }
  const i64 field = std::ranges::count_if(samples, is_field);
  return rows * step >= least_width && field * step >= least_width * rows &&
         (spanned - field) * padded_per_enclosed <= std::ssize(samples) - field;
}

}  // namespace

std::vector<double> sample_lattice(Job& job, const View& image) {
  const i64 step = lattice_step(image.shape());
  View lattice = image;
  for (int axis = 0; axis < image.rank(); ++axis) {
    const i64 extent = image.shape()[axis];
    lattice = lattice.sliced(axis, (extent - 1) % step / 2, extent, step);
  }
  const Array samples = job.to_host(lattice);
  std::vector<double> values =
      visit_dtype(samples.dtype(), [&]<class T>(T) { return as_doubles<T>(samples); });
  if (samples.dtype() == DType::boolean)
    std::ranges::replace_if(values, [](double each) { return each > 1; }, 1);
  return values;
}

double quantile_of(std::vector<double> values, double q) {
  std::erase_if(values, [](double each) { return !std::isfinite(each); });
  if (values.empty()) return 0;
  const auto chosen = values.begin() + std::lround(q * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, chosen);
  return *chosen;
}

double noise_of(const std::vector<double>& samples, const std::vector<double>& medians) {
  // A mean, because the median is 0 where counts are low. Hot pixels and corners are clipped.
  constexpr double clipped_quantile = 0.99;
  constexpr double deviation_per_residual = 1.35;
  std::vector<double> residuals;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (std::isfinite(samples[i] - medians[i])) residuals.push_back(std::abs(samples[i] - medians[i]));
  }
  const double most = quantile_of(residuals, clipped_quantile);
  double mean = 0;
  for (const double each : residuals) mean += std::min(each, most) / static_cast<double>(residuals.size());

  // Where noise is less than one grey level, the median leaves patches that are a whole level high. It moves
  // the corners of clean shapes too, but those are few beside the samples that it leaves standing out.
  constexpr double share_for_whole_level = 0.12;
  const auto all = static_cast<double>(residuals.size());
  std::erase(residuals, 0.0);
  const auto standing_out = std::ssize(medians) - std::ranges::count(medians, quantile_of(medians, 0.5));
  if (residuals.empty() || 3 * std::ssize(residuals) < 2 * standing_out) return deviation_per_residual * mean;
  const double share_moved = static_cast<double>(residuals.size()) / all;
  const double level = std::min(std::ranges::min(residuals), most);
  return std::max(deviation_per_residual * mean, level * std::min(1.0, share_moved / share_for_whole_level));
}

std::optional<double> padding_of(const Dims& shape, std::vector<double> samples, std::vector<double> medians,
                                 double polarity) {
  // The field lies beyond its noise from the padding, but for the edge that interpolation has blended.
  constexpr double blended_share = 0.02;
  const double darkest = quantile_of(medians, polarity > 0 ? 0 : 1);
  const double padding = std::ranges::count(medians, 0.0) > 0 ? 0 : darkest;
  const bool is_in_corner = samples.front() == padding || samples.back() == padding;
  if (!is_in_corner || !is_one_wide_field(shape, medians, padding)) return {};

  // The dark corner of a vignette is not flat.
  constexpr i64 least_samples = 16;
  const i64 padded = std::ranges::count(medians, padding);
  const i64 flat =
      std::transform_reduce(samples.begin(), samples.end(), medians.begin(), i64{0}, std::plus(),
                            [=](double a, double b) { return i64{a == padding && b == padding}; });
  if (flat < least_samples || 10 * flat < 9 * padded) return {};

  std::ranges::replace(samples, padding, NAN);
  std::ranges::replace(medians, padding, NAN);
  const double gap = std::max(quantile_of(medians, blended_share) - padding,
                              padding - quantile_of(medians, 1 - blended_share));
  const double noise = noise_of(samples, medians);
  // Light that fades to zero makes no step.
  constexpr double least_step = 0.2;
  const bool has_step = gap > std::max(noise, least_step * std::abs(quantile_of(medians, 0.5) - padding));
  return noise > 0 && has_step ? std::optional(padding) : std::nullopt;
}

Distribution::Distribution(Job& job, const View& values, double share, const std::optional<View>& mask,
                           std::optional<std::array<Number, 2>> range) {
  const Histogram found = histogram(job.part(share), values, {.bins = bins, .range = range, .mask = mask});
  counts_ = as_doubles<i64>(job.to_host(found.counts));
  const std::vector<double> edges = as_doubles<f32>(job.to_host(found.edges));
  for (i64 i = 0; i < bins; ++i) levels_.push_back(std::midpoint(edges[i], edges[i + 1]));
  while (!counts_.empty() && counts_.back() == 0) {
    counts_.pop_back();
    levels_.pop_back();
  }
}

void Distribution::cap_outliers(double floor) {
  constexpr double usual_share = 0.95;
  constexpr double most_times_usual = 4;
  // The bin after the floor's may still hold background.
  const i64 first = std::ranges::upper_bound(levels_, floor) - levels_.begin() + 1;
  if (first >= std::ssize(levels_)) return;
  const double all = std::accumulate(counts_.begin(), counts_.end(), 0.0);
  const double above = std::accumulate(counts_.begin() + first, counts_.end(), 0.0);
  const double usual = quantile(1 - (1 - usual_share) * above / all, greatest());
  const double cap = floor + most_times_usual * (usual - floor);
  for (double& level : levels_) level = std::min(level, cap);
}

double Distribution::quantile(double q, double limit) const {
  const auto below = std::max<i64>(std::ranges::upper_bound(levels_, limit) - levels_.begin(), 1);
  double left = q * std::accumulate(counts_.begin(), counts_.begin() + below, 0.0);
  for (i64 i = 0; i + 1 < below; ++i) {
    left -= counts_[i];
    if (left < 0) return levels_[i];
  }
  return levels_[below - 1];
}

double Distribution::otsu(double ground, bool of_roots) const {
  std::vector<double> heights;
  heights.reserve(levels_.size());
  for (const double level : levels_) {
    const double height = std::max(level - ground, 0.0);
    heights.push_back(of_roots ? std::sqrt(height) : height);
  }
  const double all = std::accumulate(counts_.begin(), counts_.end(), 0.0);
  const double all_sum = std::inner_product(counts_.begin(), counts_.end(), heights.begin(), 0.0);
  double lower = 0;
  double lower_sum = 0;
  double best = 0;
  double threshold = 0;
  for (std::size_t i = 0; i + 1 < counts_.size(); ++i) {
    lower += counts_[i];
    lower_sum += counts_[i] * heights[i];
    const double gap = (all_sum - lower_sum) / (all - lower) - lower_sum / lower;
    const double between = lower * (all - lower) * gap * gap;
    if (between > best) {
      best = between;
      threshold = std::max(levels_[i] - ground, 0.0);
    }
  }
  return threshold;
}

}  // namespace voxpace::segment_detail
