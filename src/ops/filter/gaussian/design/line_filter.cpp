#include "ops/filter/gaussian/design/line_filter.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>

#include "core/fail.hpp"
#include "ops/filter/gaussian/design/fits.hpp"
#include "ops/filter/gaussian/iir/tables.hpp"

namespace voxpace::gaussian_detail {
namespace {

constexpr double nan_radius_in_sigmas = 4;
constexpr double no_data_limit_in_sigmas = 15;
// A Gaussian this many times wider than its line is as flat across it as any wider one.
constexpr double flat_sigma_in_lengths = 1e12;

/// How much of a kernel's tail a precision can do without.
struct Precision {
  /// For each order, the radius in sigmas that is enough.
  std::array<double, 3> radius;
  /// For each order, the share of the moment that defines it that a small kernel may lose.
  std::array<double, 3> lost_moment;
  double rounding;
  /// The largest error of smoothing, as a share of the range of the samples.
  double error;
};
constexpr Precision float32_precision{{5, 5.5, 6}, {4e-6, 4e-5, 4e-5}, 2e-8, 1e-5};
constexpr Precision float64_precision{{6.5, 7, 7.5}, {4e-9, 2e-8, 2e-8}, 1e-16, 1e-8};

const Precision& precision_of(DType real) {
  return real == DType::float32 ? float32_precision : float64_precision;
}

double square(double x) { return x * x; }

/// A distance in whole samples, rounded down and safe from overflow.
i64 whole(double samples) { return static_cast<i64>(std::min(samples, 0x1p60)); }

double bell(i64 offset, double sigma) { return std::exp(-0.5 * square(static_cast<double>(offset) / sigma)); }

// Direct kernels

template <class Weight>
std::vector<double> tabulate(i64 radius, const Weight& weight) {
  std::vector<double> taps;
  for (i64 offset = -radius; offset <= radius; ++offset) taps.push_back(weight(offset));
  return taps;
}

double moment(const std::vector<double>& taps, int power) {
  double sum = 0;
  i64 offset = -(std::ssize(taps) / 2);
  for (const double tap : taps) sum += tap * std::pow(static_cast<double>(offset++), power);
  return sum;
}

/// The sampled Gaussian times a polynomial, with the moments of a true derivative at any sigma.
std::vector<double> exact_moment_taps(double sigma, int order, const Precision& precision) {
  // Any narrower, and a derivative would be the same central difference, but for underflow.
  constexpr double narrowest = 0.1;
  sigma = std::max(sigma, narrowest);
  const auto mass = [&](i64 offset) { return std::pow(square(offset), order) * bell(offset, sigma); };
  i64 radius = whole(precision.radius[order] * sigma) + 2;
  double affordable = precision.lost_moment[order] * moment(tabulate(radius, mass), 0);
  while ((affordable -= 2 * mass(radius)) > 0) --radius;

  const std::vector<double> plain = tabulate(radius, [&](i64 offset) { return bell(offset, sigma); });
  const double variance = moment(plain, 2) / moment(plain, 0);
  std::vector<double> taps = tabulate(radius, [&](i64 offset) {
    const auto x = static_cast<double>(offset);
    return std::array{1.0, x, x * x - variance}[order] * bell(offset, sigma);
  });
  const double scale = std::max(order, 1) / moment(taps, order);
  for (double& tap : taps) tap *= scale;
  return taps;
}

/// The sampled derivative of the Gaussian, over the sum of the sampled Gaussian, as in SciPy.
std::vector<double> sampled_taps(double sigma, int order, i64 radius) {
  const double sum = moment(tabulate(radius, [&](i64 offset) { return bell(offset, sigma); }), 0);
  return tabulate(radius, [&](i64 offset) {
    const double slope = static_cast<double>(offset) / sigma / sigma;
    return std::array{1.0, slope, square(slope) - 1 / square(sigma)}[order] * bell(offset, sigma) / sum;
  });
}

/// Adds each tap that reaches too far to the nearer one that always meets the same sample.
std::vector<double> folded(const std::vector<double>& taps, i64 length, BorderMode mode) {
  const i64 radius = std::ssize(taps) / 2;
  const bool is_periodic = mode != BorderMode::nearest && mode != BorderMode::constant;
  const i64 mirrored = mode == BorderMode::mirror ? std::max<i64>(2 * length - 2, 1) : 2 * length;
  const i64 period = mode == BorderMode::wrap ? length : mirrored;
  const i64 limit = is_periodic ? period / 2 : length;
  if (radius <= limit) return taps;
  std::vector<double> fewer(2 * limit + 1);
  for (i64 offset = -radius; offset <= radius; ++offset) {
    fewer[is_periodic ? ((offset + limit) % period + period) % period
                      : std::clamp(offset, -limit, limit) + limit] += taps[offset + radius];
  }
  return fewer;
}

void design_direct(const FilterRequest& request, LineFilter& filter) {
  // These bound the time to make the kernel, and that of one work-item to apply it.
  constexpr i64 largest_radius = 1 << 22;
  constexpr i64 largest_folded_radius = 1 << 16;
  const i64 radius = whole(request.truncate * request.sigma + 0.5);
  if (radius > largest_radius || std::min(radius, request.length) > largest_folded_radius) {
    fail("sigma of {} samples with truncate {} is too wide for method 'direct': use 'auto'", request.sigma,
         request.truncate);
  }
  filter.taps = sampled_taps(request.sigma, request.order, radius);
  if (request.order == 2) filter.gain = moment(filter.taps, 0);
  filter.reach = filter.nan_radius = filter.support = radius;
}

// Recursions

/// The sum over k > 0 of k^power times the terms at k, for a power up to 2.
double one_sided_moment(const std::vector<Term>& terms, int power) {
  Complex sum = 0;
  for (const auto& [rate, weight] : terms) {
    const Complex pole = std::exp(-rate);
    sum += weight * pole * (power == 2 ? 1.0 + pole : 1.0) / std::pow(one_minus_decay(rate), power + 1);
  }
  return sum.real();
}

double value_at(const std::vector<Term>& terms, double x) {
  double sum = 0;
  for (const auto& [rate, weight] : terms) sum += (weight * std::exp(-rate * x)).real();
  return sum;
}

/// Stretches a fit, and mends the little that sampling it does to its moments.
void design_fitted(double sigma, DType real, LineFilter& filter) {
  using Fit = std::span<const Term>;
  const int order = filter.order;
  for (const Term& term : real == DType::float32 ? Fit(float32_fits[order]) : Fit(float64_fits[order])) {
    filter.terms.push_back({term.rate / sigma, term.weight});
  }
  const double centre =
      std::array{value_at(filter.terms, 0), 0.0, -2 * one_sided_moment(filter.terms, 0)}[order];
  const double defining_moment = 2 * one_sided_moment(filter.terms, order) + (order == 0 ? centre : 0);
  const double scale = std::array{1, -1, 2}[order] / defining_moment;
  for (Term& term : filter.terms) term.weight *= scale;
  filter.centre = centre * scale;
  filter.ripple = (real == DType::float32 ? float32_ripples : float64_ripples)[order];
  filter.ripple.bound.rate /= sigma;
  filter.ripple.bound.weight *= scale;
  filter.ripple.total *= scale * sigma;
}

/// The three poles of Young and van Vliet, each as u = 1 - 1 / pole: the real one, then a conjugate pair.
/// `c` receives their denominator as a polynomial in u, in which nothing cancels at large sigma.
std::array<Complex, 3> young_van_vliet_roots(double sigma, std::array<double, 4>& c) {
  const double q =
      sigma >= 2.5 ? 0.98711 * sigma - 0.96330 : 3.97156 - 4.14554 * std::sqrt(1 - 0.26891 * sigma);
  c = {1.57825 + 1e-5 * q * q, q * (2.44413 + q * (-1e-5 + 5e-6 * q)), q * q * (1.4281 - 5e-6 * q),
       0.422205 * q * q * q};
  constexpr int newton_steps = 60;
  double u = 0;
  for (int step = 0; step < newton_steps; ++step) {
    u -= (c[0] + u * (c[1] + u * (c[2] + u * c[3]))) / (c[1] + u * (2 * c[2] + u * 3 * c[3]));
  }
  const double middle = -(c[2] / c[3] + u) / 2;
  const Complex spread = std::sqrt(Complex(square(middle) + c[0] / (c[3] * u)));
  return {u, middle + spread, middle - spread};
}

/// Their two passes in partial fractions. Derivatives are central differences of the result.
void design_young_van_vliet(double sigma, LineFilter& filter) {
  constexpr double narrowest = 0.5;
  // Further on, the rounding of their published constants leaves the poles on the unit circle.
  constexpr double widest = 1e6;
  if (sigma < narrowest || sigma > widest) {
    fail("method 'young-van-vliet' takes sigma from {} to {} samples, not {}", narrowest, widest, sigma);
  }
  std::array<double, 4> c{};
  const std::array<Complex, 3> roots = young_van_vliet_roots(sigma, c);
  for (int i = 0; i < 2; ++i) {
    const Complex u = roots[i];
    const Complex derivative = c[1] + u * (2 * c[2] + u * 3.0 * c[3]);
    const Complex v = u / (u - 1.0);  // 1 - pole
    const Complex backward = c[0] / (c[0] + v * (c[1] + v * (c[2] + v * c[3])));
    const Complex rate(0.5 * std::log1p(std::norm(u) - 2 * u.real()), std::arg(1.0 - u));
    filter.terms.push_back({rate, (i == 0 ? 1.0 : 2.0) * c[0] / (derivative * (1.0 - u)) * backward});
  }
  const double centre = value_at(filter.terms, 0);
  for (auto& [rate, weight] : filter.terms) {
    weight *=
        std::array<Complex, 3>{1, -std::sinh(rate), 4.0 * std::pow(std::sinh(rate / 2.0), 2)}[filter.order];
  }
  filter.centre = std::array{centre, 0.0, -2 * one_sided_moment(filter.terms, 0)}[filter.order];
}

void scale_recursion(double factor, LineFilter& filter) {
  for (Term& term : filter.terms) term.weight *= factor;
  filter.centre *= factor;
  filter.ripple.bound.weight *= factor;
  filter.ripple.total *= factor;
}

/// The distance at which every term has fallen to `share` of its start.
i64 decay_length(const std::vector<Term>& terms, double share) {
  double slowest = terms[0].rate.real();
  for (const Term& term : terms) slowest = std::min(slowest, term.rate.real());
  return whole(-std::log(share) / slowest) + 1;
}

void design_recursive(const FilterRequest& request, LineFilter& filter) {
  const Precision& precision = precision_of(request.real);
  filter.taps.clear();
  if (request.method == GaussianMethod::young_van_vliet) {
    design_young_van_vliet(request.sigma, filter);
    filter.reach = decay_length(filter.terms, precision.rounding);
    filter.support = whole(no_data_limit_in_sigmas * request.sigma);
    return;
  }
  const double sigma = std::min(request.sigma, flat_sigma_in_lengths * static_cast<double>(request.length));
  design_fitted(sigma, request.real, filter);
  scale_recursion(std::pow(sigma / request.sigma, request.order), filter);
  // Each sample of a block has at least this weight in all its results. A derivative has no range to keep.
  const double least_weight = filter.centre * bell(block_length - 1, sigma);
  filter.flatness = request.order == 0 ? std::min(precision.error / least_weight, 1.0) : 0;
  filter.support = whole(precision.radius[request.order] * sigma) + 1;
  // A derivative keeps its moments only with all of the fit's tail.
  filter.reach = request.order == 0 ? filter.support : decay_length(filter.terms, precision.rounding);
}

}  // namespace

Complex one_minus_decay(Complex exponent) {
  const double size = std::exp(-exponent.real());
  return {-std::expm1(-exponent.real()) + 2 * size * square(std::sin(exponent.imag() / 2)),
          size * std::sin(exponent.imag())};
}

std::vector<double> LineFilter::step_weights() const {
  // A step counts for all the samples beyond it. Sums start from the small weights at the ends.
  std::vector<double> weights(taps.size() - 1);
  std::partial_sum(taps.rbegin(), taps.rbegin() + radius(), weights.rbegin());
  std::transform_inclusive_scan(taps.begin(), taps.begin() + radius(), weights.begin(), std::plus(),
                                std::negate());
  return weights;
}

double LineFilter::largest_gain() const {
  double sum = std::abs(centre);
  for (const double tap : taps) sum += std::abs(tap);
  for (const auto& [rate, weight] : terms) sum += 2 * std::abs(weight) / std::expm1(rate.real());
  return sum;
}

LineFilter design_filter(const FilterRequest& request) {
  LineFilter filter{.length = request.length,
                    .order = request.order,
                    .mode = request.mode,
                    .gain = request.order == 0 ? 1.0 : 0.0,
                    .nan_radius = whole(nan_radius_in_sigmas * request.sigma + 0.5)};
  const Precision& precision = precision_of(request.real);
  if (request.method == GaussianMethod::direct) {
    design_direct(request, filter);
  } else if (request.method == GaussianMethod::automatic &&
             precision.radius[request.order] * request.sigma < largest_small_radius + 1) {
    filter.taps = exact_moment_taps(request.sigma, request.order, precision);
    filter.reach = filter.support = filter.radius();
  } else {
    design_recursive(request, filter);
  }

  const double per_distance = std::pow(request.spacing, -request.order);
  for (double& tap : filter.taps) tap *= per_distance;
  scale_recursion(per_distance, filter);
  filter.gain *= per_distance;
  if (!filter.is_recursive()) filter.taps = folded(filter.taps, request.length, request.mode);
  filter.nan_radius = std::min(filter.nan_radius, request.length);
  filter.support = std::clamp(filter.support, filter.nan_radius, request.length);
  return filter;
}

}  // namespace voxpace::gaussian_detail
