#include "ops/segment/segment/lattice.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>

#include "core/shape.hpp"

namespace voxpace::segment_detail {
namespace {

constexpr i64 most_lattice_samples = 4096;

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

/// As erase_if of the others, but with no branch, which noise would defeat.
template <class Test>
void keep_if(std::vector<double>& values, const Test& test) {
  std::size_t kept = 0;
  for (const double each : values) {
    values[kept] = each;
    kept += test(each) ? 1 : 0;
  }
  values.resize(kept);
}

}  // namespace

LatticeSamples::LatticeSamples(Job& job, const View& array) : job_(job) {
  const i64 step = lattice_step(array.shape());
  View lattice = array;
  for (int axis = 0; axis < array.rank(); ++axis) {
    const i64 extent = array.shape()[axis];
    lattice = lattice.sliced(axis, (extent - 1) % step / 2, extent, step);
  }
  samples_ = job.allocate_for_host(lattice.dtype(), lattice.shape());
  job.copy(lattice, samples_);
}

std::vector<double> LatticeSamples::fetch() const {
  const Array samples = job_.to_host(samples_);
  std::vector<double> values =
      visit_dtype(samples.dtype(), [&]<class T>(T) { return as_doubles<T>(samples); });
  if (samples.dtype() == DType::boolean)
    std::ranges::replace_if(values, [](double each) { return each > 1; }, 1);
  return values;
}

bool keep_to_field(Job& job, const View& field, std::vector<double>& values) {
  const std::vector<double> inside = LatticeSamples(job, field).fetch();
  if (std::ranges::max(inside) == 0) return false;
  std::ranges::transform(values, inside, values.begin(),
                         [](double value, double is_inside) { return is_inside != 0 ? value : NAN; });
  return true;
}

double quantile_of(std::vector<double> values, double q) {
  keep_if(values, [](double each) { return std::isfinite(each); });
  if (values.empty()) return 0;
  // The device waits for this, and nth_element takes several times as long.
  for (i64 rank = std::llround(q * static_cast<double>(values.size() - 1));;) {
    const double pivot = values[values.size() / 2];
    const auto is_below = [=](double each) { return each < pivot; };
    if (rank < std::ranges::count_if(values, is_below)) {
      keep_if(values, is_below);
      continue;
    }
    rank -= std::ssize(values);
    keep_if(values, [=](double each) { return each > pivot; });
    rank += std::ssize(values);
    if (rank < 0) return pivot;
  }
}

double range_of(const std::vector<double>& values) {
  return quantile_of(values, 0.99) - quantile_of(values, 0.01);
}

double noise_of(const std::vector<double>& samples, const std::vector<double>& medians, double usual) {
  // A mean, because the median is 0 where counts are low. Hot pixels and corners are clipped.
  constexpr double clipped_quantile = 0.99;
  constexpr double deviation_per_residual = 1.35;
  std::vector<double> residuals(samples.size());
  std::ranges::transform(samples, medians, residuals.begin(),
                         [](double a, double b) { return std::abs(a - b); });
  keep_if(residuals, [](double each) { return std::isfinite(each); });
  const double most = quantile_of(residuals, clipped_quantile);
  const double weight = 1 / static_cast<double>(std::max<std::size_t>(residuals.size(), 1));
  double mean = 0;
  for (const double each : residuals) mean += std::min(each, most) * weight;

  // Where noise is less than one grey level, the median leaves patches that are a whole level high. It moves
  // the corners of clean shapes too, but those are few beside the samples that it leaves standing out.
  constexpr double share_for_whole_level = 0.12;
  const auto all = static_cast<double>(residuals.size());
  keep_if(residuals, [](double each) { return each > 0; });
  const auto standing_out = std::ssize(medians) - std::ranges::count(medians, usual);
  if (residuals.empty() || 3 * std::ssize(residuals) < 2 * standing_out) return deviation_per_residual * mean;
  const double share_moved = static_cast<double>(residuals.size()) / all;
  const double level = std::min(std::ranges::min(residuals), most);
  return std::max(deviation_per_residual * mean, level * std::min(1.0, share_moved / share_for_whole_level));
}

std::optional<double> padding_of(const Dims& shape, std::vector<double> samples, std::vector<double> medians,
                                 double polarity) {
  // The field lies beyond its noise from the padding, but for the edge that interpolation has blended.
  constexpr double blended_share = 0.02;
  const auto darker = [=](double a, double b) {
    return polarity * b < polarity * a && std::isfinite(b) ? b : a;
  };
  const double darkest = std::accumulate(medians.begin(), medians.end(), polarity * INFINITY, darker);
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
  const double usual = quantile_of(medians, 0.5);
  const double noise = noise_of(samples, medians, usual);
  // Light that fades to zero makes no step.
  constexpr double least_step = 0.2;
  const bool has_step = gap > std::max(noise, least_step * std::abs(usual - padding));
  return noise > 0 && has_step ? std::optional(padding) : std::nullopt;
}

}  // namespace voxpace::segment_detail
