#include "ops/filter/gaussian/design/bell.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

namespace voxpace::gaussian_detail {
namespace {

constexpr std::size_t cumulant_count = std::tuple_size_v<decltype(Bell::cumulants)>;
using Series = std::array<double, cumulant_count + 1>;

/// The bell as a Gaussian plus its even derivatives (a Gram-Charlier series): their weights.
Series series_of(const Bell& bell) {
  Series exponent{};
  double scale = 2 * bell.cumulants[0];
  for (std::size_t j = 2; j <= cumulant_count; ++j) {
    scale *= bell.cumulants[0] * static_cast<double>(2 * j * (2 * j - 1));
    exponent[j] = bell.cumulants[j - 1] == 0 ? 0 : bell.cumulants[j - 1] / scale;
  }
  Series series{1};
  for (std::size_t n = 1; n < series.size(); ++n) {
    for (std::size_t j = 1; j <= n; ++j) series[n] += static_cast<double>(j) * exponent[j] * series[n - j];
    series[n] /= static_cast<double>(n);
  }
  return series;
}

/// The series, or a derivative of it, at x sigmas.
double value_of(const Series& series, int order, double x) {
  const int degree = series[2] == 0 ? order : order + 2 * static_cast<int>(cumulant_count);
  double sum = 0;
  double hermite = 1;
  double previous = 0;
  for (int n = 0; n <= degree; ++n) {
    if (n >= order && (n - order) % 2 == 0) sum += series[(n - order) / 2] * hermite;
    previous = std::exchange(hermite, x * hermite - n * previous);
  }
  return sum * std::exp(-x * x / 2);
}

/// What the tap at an offset adds to the moment that defines a derivative, with its mirror image.
double moment_of(double tap, i64 offset, int order) {
  const auto x = static_cast<double>(offset);
  return tap * std::array{offset == 0 ? 1.0 : 2.0, 2 * x, 2 * x * x}[order];
}

double moment_of(const std::vector<double>& half, int order) {
  double sum = 0;
  for (i64 offset = 0; offset < std::ssize(half); ++offset) sum += moment_of(half[offset], offset, order);
  return sum;
}

double reach_of(const Bell& bell, double lost_moment) {
  return bell.sigma() * std::sqrt(-2 * std::log(lost_moment));
}

/// The taps of a bell at each tooth of its comb.
std::vector<double> combed_taps(const Bell& bell, double lost_moment) {
  const i64 last_tooth = std::ssize(bell.comb.weights) / 2;
  const auto radius =
      static_cast<i64>(static_cast<double>(last_tooth) * bell.comb.spacing + reach_of(bell, lost_moment));
  std::vector<double> taps(2 * radius + 1);
  for (i64 tooth = -last_tooth; tooth <= last_tooth; ++tooth) {
    const auto [first, own] = PlacedBell(bell, static_cast<double>(tooth) * bell.comb.spacing, lost_moment);
    for (i64 i = 0; i < std::ssize(own); ++i)
      taps[radius + first + i] += bell.comb.weights[tooth + last_tooth] * own[i];
  }
  return taps;
}

}  // namespace

double Bell::sigma() const { return std::sqrt(std::max(cumulants[0], 0.0)); }

PlacedBell::PlacedBell(const Bell& bell, double middle, double lost_moment) {
  const Series series = series_of(bell);
  const double reach = reach_of(bell, lost_moment);
  first = static_cast<i64>(std::ceil(middle - reach));
  for (i64 i = first; static_cast<double>(i) <= middle + reach; ++i)
    weights.push_back(value_of(series, 0, (static_cast<double>(i) - middle) / bell.sigma()));
  const double sum = std::reduce(weights.begin(), weights.end());
  for (double& weight : weights) weight /= sum;
}

double hermite_function(int degree, double x) { return value_of({1}, degree, x); }

std::vector<double> taps_of(const Bell& bell, double lost_moment) {
  if (!bell.comb.weights.empty()) return combed_taps(bell, lost_moment);
  // Any narrower, and a derivative would be the same central difference, but for underflow.
  constexpr double narrowest = 0.1;
  const double sigma = std::max(bell.sigma(), narrowest);
  const int order = bell.order;
  const Series series = series_of(bell);
  const auto sampled = [&](int derivative, i64 count) {
    std::vector<double> half(count);
    for (i64 i = 0; i < count; ++i) half[i] = value_of(series, derivative, static_cast<double>(i) / sigma);
    return half;
  };

  const auto far_enough = static_cast<i64>(sigma * (std::sqrt(-2 * std::log(lost_moment)) + 1.5)) + 3;
  std::vector<double> half = sampled(order, far_enough);
  double affordable = lost_moment * moment_of(half, order);
  while ((affordable -= moment_of(half.back(), std::ssize(half) - 1, order)) > 0) half.pop_back();

  // A tail that runs out straight stays convex, so it makes no peak on the slope of another.
  while (order == 0 && half.size() > 1 && 2 * half.back() > half.end()[-2])
    half.push_back(2 * half.back() - half.end()[-2]);
  if (order == 2) {
    const std::vector<double> plain = sampled(0, std::ssize(half));
    const double excess = moment_of(half, 0) / moment_of(plain, 0);
    for (std::size_t i = 0; i < half.size(); ++i) half[i] -= excess * plain[i];
  }

  const double scale = std::max(order, 1) / moment_of(half, order);
  const i64 radius = std::ssize(half) - 1;
  std::vector<double> taps(2 * radius + 1);
  for (i64 i = 0; i <= radius; ++i) {
    taps[radius - i] = (order == 1 ? -scale : scale) * half[i];
    taps[radius + i] = scale * half[i];
  }
  return taps;
}

std::vector<double> Spline::weights() const {
  std::vector<double> sums(span() + 1);
  sums[0] = 1;
  for (int box = 0; box < boxes; ++box) {
    for (i64 i = span(); i >= 0; --i) {
      for (i64 back = 1; back < factor && back <= i; ++back) sums[i] += sums[i - back];
      sums[i] /= static_cast<double>(factor);
    }
  }
  return sums;
}

Spline spline_for(const Bell& bell, i64 factor, double share) {
  constexpr int fewest_boxes = 4;
  constexpr int most_boxes = 12;
  // Each box divides the alias by `damping`, and makes it one more derivative of the bell.
  const double damping = 2 * bell.sigma() * std::sin(std::numbers::pi / static_cast<double>(factor));
  double alias = 2;
  for (int boxes = 1; boxes <= most_boxes; ++boxes) {
    alias *= std::sqrt(boxes + bell.order) / damping;
    if (boxes >= fewest_boxes && alias < share) return {factor, boxes};
  }
  return {factor, 0};
}

Bell between_splines(Bell bell, const Spline& spline) {
  // The cumulant 2j of a box of n samples is this times n^2j - 1: a Bernoulli number over 2j.
  constexpr std::array<double, cumulant_count> of_box{1.0 / 12,   -1.0 / 120, 1.0 / 252,
                                                      -1.0 / 240, 1.0 / 132,  -691.0 / 32760};
  double power = 1;
  for (std::size_t j = 0; j < cumulant_count; ++j) {
    power *= static_cast<double>(spline.factor * spline.factor);
    bell.cumulants[j] = (bell.cumulants[j] - 2 * spline.boxes * of_box[j] * (power - 1)) / power;
  }
  bell.comb.spacing /= static_cast<double>(spline.factor);
  return bell;
}

}  // namespace voxpace::gaussian_detail
