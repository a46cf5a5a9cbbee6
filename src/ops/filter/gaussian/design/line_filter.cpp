#include "ops/filter/gaussian/design/line_filter.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <limits>
#include <mutex>
#include <numbers>
#include <numeric>
#include <optional>
#include <utility>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "ops/filter/gaussian/design/bell.hpp"

namespace voxpace::gaussian_detail {
namespace {

constexpr double nan_radius_in_sigmas = 4;
constexpr double no_data_limit_in_sigmas = 15;

// These bound the time to make a direct kernel, and that of one work-item to apply it.
constexpr i64 largest_radius = 1 << 22;
constexpr i64 largest_folded_radius = 1 << 16;

/// What a precision allows, for each order.
struct Precision {
  /// The share of its defining moment that a kernel may lose with its tail.
  std::array<double, 3> lost_moment;
  /// The error that each coarser grid may add.
  std::array<double, 3> aliasing;
  /// The most sigmas that a filter may reach.
  std::array<double, 3> reach;
  double rounding;
  i64 spline_cells;
};
constexpr Precision float32_precision{
    {4e-6, 4e-5, 4e-5}, {5e-6, 6e-5, 6e-5}, {6, 6.5, 6.5}, 2e-8, FLOAT32_SPLINE_CELLS};
constexpr Precision float64_precision{
    {6e-9, 2e-8, 2e-8}, {4e-9, 4e-8, 4e-8}, {7, 7.5, 7.5}, 1e-16, FLOAT64_SPLINE_CELLS};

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

double sum_of(const std::vector<double>& taps) { return std::reduce(taps.begin(), taps.end()); }

/// The sampled derivative of the Gaussian, over the sum of the sampled Gaussian, as in SciPy.
std::vector<double> sampled_taps(double sigma, int order, i64 radius) {
  const double sum = sum_of(tabulate(radius, [&](i64 offset) { return bell(offset, sigma); }));
  return tabulate(radius, [&](i64 offset) {
    const double slope = static_cast<double>(offset) / sigma / sigma;
    return std::array{1.0, slope, square(slope) - 1 / square(sigma)}[order] * bell(offset, sigma) / sum;
  });
}

/// Adds each tap that reaches too far to the nearer one that always meets the same sample.
std::vector<double> folded(const std::vector<double>& taps, i64 length, BorderMode mode) {
  const i64 radius = std::ssize(taps) / 2;
  const i64 period = period_of(length, mode);
  const i64 limit = is_periodic(mode) ? period / 2 : length;
  if (radius <= limit) return taps;
  std::vector<double> fewer(2 * limit + 1);
  for (i64 offset = -radius; offset <= radius; ++offset) {
    fewer[is_periodic(mode) ? ((offset + limit) % period + period) % period
                            : std::clamp(offset, -limit, limit) + limit] += taps[offset + radius];
  }
  return fewer;
}

void set_taps(std::vector<double> taps, double scale, LineFilter& filter) {
  for (double& tap : taps) tap *= scale;
  filter.reach = std::ssize(taps) / 2;
  filter.taps = folded(taps, filter.length, filter.mode);
  if (filter.radius() <= largest_band_radius)
    filter.band = std::make_shared<Band>(make_band(filter.taps, 1, 1, filter.gain));
}

void design_direct(const FilterRequest& request, LineFilter& filter) {
  const i64 radius = whole(request.truncate * request.sigma + 0.5);
  if (radius > largest_radius || std::min(radius, request.length) > largest_folded_radius) {
    fail("sigma of {} samples with truncate {} is too wide for method 'direct': use 'auto'", request.sigma,
         request.truncate);
  }
  const std::vector<double> taps = sampled_taps(request.sigma, request.order, radius);
  if (request.order == 2) filter.gain = sum_of(taps) * filter.scale;
  set_taps(taps, filter.scale, filter);
  filter.nan_radius = radius;
}

// Coarser grids

/// Designs a bell that reaches at most `reach` samples: on the coarsest grid that allows it, unless its sigma
/// is below `widest_direct` or too little would be saved.
void design_bell(const Bell& bell, const Precision& precision, double scale, double reach,
                 double widest_direct, LineFilter& filter) {
  // Up to here, a coarse filter is small.
  constexpr double widest_coarse = 4.7;
  constexpr double longest_coarse_share = 0.75;
  constexpr double most_samples_read = 2.5;
  // A narrower bell is not sampled finely enough.
  constexpr double narrowest_coarse = 1.5;
  const bool fits_band = std::min(reach, static_cast<double>(filter.length)) <= largest_band_radius;
  for (i64 factor = LARGEST_FACTOR; factor > 1 && bell.sigma() > widest_direct; --factor) {
    const Spline spline = spline_for(bell, factor, precision.aliasing[bell.order]);
    const Bell rest = between_splines(bell, spline);
    if (spline.boxes == 0 || spline.span() > precision.spline_cells * factor ||
        rest.sigma() < narrowest_coarse)
      continue;
    const auto step = static_cast<double>(factor);
    const double coarse_reach = (reach - static_cast<double>(spline.span())) / step;
    LineFilter coarse{.length = most_elements, .order = filter.order, .gain = filter.gain};
    design_bell(rest, precision, scale * std::pow(step, -bell.order), coarse_reach, widest_coarse, coarse);
    if (static_cast<double>(coarse.reach) > coarse_reach) continue;

    LineFilter decimated = filter;
    std::vector<double> weights = spline.weights();
    Band reduce = make_band(weights, 1, factor, 1);
    for (double& weight : weights) weight *= step;
    decimated.taps.clear();
    decimated.reach = coarse.reach * factor + spline.span();
    const auto decimation = std::make_shared<Decimation>(
        Decimation{spline.span(), std::move(reduce), make_band(weights, factor, 1, 1), std::move(coarse)});
    decimated.decimation = decimation;
    const auto coarse_length = static_cast<double>(decimated.coarse().length);
    if (fits_band && coarse_length > longest_coarse_share * static_cast<double>(filter.length)) break;
    decimation->is_mostly_border =
        coarse_length * step > most_samples_read * static_cast<double>(filter.length);
    filter = std::move(decimated);
    return;
  }
  set_taps(taps_of(bell, precision.lost_moment[bell.order]), scale, filter);
}

Spline spline_of(const Decimation& decimation) {
  return {decimation.factor(), static_cast<int>(decimation.span / (decimation.factor() - 1))};
}

/// Gives the filter of a higher derivative the order of `bell`, and leaves its grids as they are.
void change_order(const Bell& bell, const Precision& precision, double scale, LineFilter& filter) {
  filter.order = bell.order;
  filter.gain = bell.order == 0 ? 1 : 0;
  if (!filter.decimation) {
    const i64 reach = filter.reach;
    set_taps(taps_of(bell, precision.lost_moment[bell.order]), scale, filter);
    filter.reach = reach;
    return;
  }
  const auto decimation = std::make_shared<Decimation>(*filter.decimation);
  change_order(between_splines(bell, spline_of(*decimation)), precision,
               scale * std::pow(static_cast<double>(decimation->factor()), -bell.order), decimation->coarse);
  filter.decimation = decimation;
}

// Gaussians that span their line

/// A line up to this long has a tap for each of its samples.
constexpr i64 longest_folded_line = 48;

bool spans_line(const LineFilter& filter) {
  constexpr double most_sigmas_in_line = 4;
  // Up to here, it is quick to make all the taps and fold them.
  constexpr double widest_folded = 200;
  return static_cast<double>(filter.length) <= most_sigmas_in_line * filter.sigma &&
         (filter.length > longest_folded_line || filter.sigma > widest_folded);
}

/// A bell smooths away the teeth of a comb that are so many of its sigmas apart.
constexpr double tooth_spacing = 0.6;

double sigma_after(double narrow_sigma, const LineFilter& filter) {
  return filter.sigma * std::sqrt(1 - square(narrow_sigma / filter.sigma));
}

/// What is left of a filter's Gaussian after a narrower bell.
Comb comb_after(double narrow_sigma, const LineFilter& filter, const Precision& precision) {
  const auto length = static_cast<double>(filter.length);
  const double spacing = std::max(tooth_spacing * narrow_sigma, 1.0);
  const double sigma = sigma_after(narrow_sigma, filter);
  if (is_periodic(filter.mode))
    return wrapped_gaussian(sigma, filter.order, period_of(filter.length, filter.mode), spacing);
  // Any wider, and the line's own samples would weigh less than rounding does, which could then leave their
  // range.
  const double widest = length / (1.5 * precision.lost_moment[0] * std::sqrt(2 * std::numbers::pi));
  return gathered_gaussian(filter.order == 0 ? std::min(sigma, widest) : sigma, filter.order,
                           length + 6 * narrow_sigma, spacing);
}

void design_spanning(const Precision& precision, LineFilter& filter) {
  constexpr double narrow_sigmas_in_line = 6;
  if (filter.length <= longest_folded_line) {
    set_taps(comb_after(0, filter, precision).weights, filter.scale, filter);
  } else {
    const double narrow_sigma = static_cast<double>(filter.length) / narrow_sigmas_in_line;
    design_bell({{square(narrow_sigma)}, 0, comb_after(narrow_sigma, filter, precision)}, precision,
                filter.scale, std::numeric_limits<double>::infinity(), 0, filter);
  }
  filter.reach = std::max(filter.reach, filter.length);
}

/// Whether a line repeats itself, and each result weighs all of it.
bool covers_period(const LineFilter& filter) {
  return is_periodic(filter.mode) &&
         static_cast<double>(filter.length) <= float32_precision.reach[0] * filter.sigma;
}

void set_coarsest_band(Band band, LineFilter& filter) {
  if (filter.decimation) {
    const auto decimation = std::make_shared<Decimation>(*filter.decimation);
    set_coarsest_band(std::move(band), decimation->coarse);
    filter.decimation = decimation;
  } else {
    filter.taps.clear();
    filter.band = std::make_shared<Band>(std::move(band));
  }
}

/// The comb's teeth stay on the line, and each also stands for its images beyond the ends. So only the narrow
/// bell needs margins, and the coarsest filter is a dense matrix.
void design_covering(const Precision& precision, LineFilter& filter) {
  // A narrower bell has shorter margins but a larger matrix. This one allows the largest factor.
  constexpr double narrow_for_largest_factor = 21;
  const auto length = static_cast<double>(filter.length);
  const double narrow_sigma = std::clamp(narrow_for_largest_factor, length / 20, length / 8);
  Bell bell{{square(narrow_sigma)}, 0};
  design_bell(bell, precision, 1, std::numeric_limits<double>::infinity(), 0, filter);

  // Find where the coarsest samples lie on the line.
  double origin = 0;
  double cell = 1;
  LineFilter grid = filter;
  for (; grid.decimation; grid = grid.coarse()) {
    bell = between_splines(bell, spline_of(*grid.decimation));
    origin +=
        cell * (static_cast<double>(grid.first_reduced()) + static_cast<double>(grid.decimation->span) / 2);
    cell *= static_cast<double>(grid.decimation->factor());
  }

  const i64 period = period_of(filter.length, filter.mode);
  const WrappedGaussian rest(sigma_after(narrow_sigma, filter), filter.order, period);
  const bool wraps = filter.mode == BorderMode::wrap;
  const double start = filter.mode == BorderMode::mirror ? 0 : -0.5;
  const double extent = static_cast<double>(period) / (wraps ? 1 : 2);
  const i64 teeth = whole(extent / (tooth_spacing * narrow_sigma)) + 1;
  const double spacing = extent / static_cast<double>(teeth);
  std::vector rows(grid.length, std::vector<double>(grid.length));
  for (i64 tooth = 0; tooth < teeth; ++tooth) {
    const double place = start + (static_cast<double>(tooth) + 0.5) * spacing;
    const auto [first, own] = PlacedBell(bell, (place - origin) / cell, precision.lost_moment[0]);
    for (i64 result = 0; result < grid.length; ++result) {
      const double at = origin + static_cast<double>(result) * cell;
      const double weight =
          filter.scale * spacing * (rest(place - at) + (wraps ? 0 : rest(2 * start - place - at)));
      for (i64 i = 0; i < std::ssize(own); ++i)
        rows[result][std::clamp<i64>(first + i, 0, grid.length - 1)] += weight * own[i];
    }
  }
  set_coarsest_band(make_dense_band(rows, filter.gain), filter);
}

/// The taps of the Gaussian that a filter stands for, before they are scaled and folded.
std::vector<double> unscaled_taps(const LineFilter& filter, const Precision& precision) {
  return spans_line(filter)
             ? comb_after(0, filter, precision).weights
             : taps_of({{square(filter.sigma)}, filter.order}, precision.lost_moment[filter.order]);
}

// The recursion of Young and van Vliet

/// The sum of the terms at every k > 0.
double one_sided_sum(const std::vector<Term>& terms) {
  Complex sum = 0;
  for (const auto& [rate, weight] : terms) sum += weight * std::exp(-rate) / one_minus_decay(rate);
  return sum.real();
}

double value_at(const std::vector<Term>& terms, double x) {
  double sum = 0;
  for (const auto& [rate, weight] : terms) sum += (weight * std::exp(-rate * x)).real();
  return sum;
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
  filter.centre = std::array{centre, 0.0, -2 * one_sided_sum(filter.terms)}[filter.order];
}

/// The distance at which every term has fallen to `share` of its start.
i64 decay_length(const std::vector<Term>& terms, double share) {
  double slowest = terms[0].rate.real();
  for (const Term& term : terms) slowest = std::min(slowest, term.rate.real());
  return whole(-std::log(share) / slowest) + 1;
}

void design_recursive(const FilterRequest& request, LineFilter& filter) {
  filter.taps.clear();
  design_young_van_vliet(request.sigma, filter);
  for (Term& term : filter.terms) term.weight *= filter.scale;
  filter.centre *= filter.scale;
  filter.reach = decay_length(filter.terms, precision_of(request.real).rounding);
}

// Any method

/// The filter whose grids a request takes, or one without any.
LineFilter leader_of(FilterRequest request) {
  if (request.leading_order <= request.order) return {};
  request.order = request.leading_order;
  return design_filter(request);
}

LineFilter design_anew(const FilterRequest& request) {
  LineFilter filter{.length = request.length,
                    .order = request.order,
                    .mode = request.mode,
                    .gain = request.order == 0 ? 1.0 : 0.0,
                    .sigma = request.sigma,
                    .scale = std::pow(request.spacing, -request.order),
                    .nan_radius = whole(nan_radius_in_sigmas * request.sigma + 0.5)};
  const Precision& precision = precision_of(request.real);
  if (request.method == GaussianMethod::direct) {
    design_direct(request, filter);
  } else if (request.method == GaussianMethod::young_van_vliet) {
    design_recursive(request, filter);
  } else if (request.is_for_cpu && request.length <= largest_band_radius) {
    set_taps(unscaled_taps(filter, precision), filter.scale, filter);
  } else if (request.is_for_cpu) {
    design_covering(precision, filter);
  } else if (spans_line(filter)) {
    design_spanning(precision, filter);
  } else if (const LineFilter leader = leader_of(request); leader.decimation) {
    filter.taps.clear();
    filter.decimation = leader.decimation;
    filter.reach = leader.reach;
    change_order({{square(request.sigma)}, request.order}, precision, filter.scale, filter);
  } else {
    constexpr double widest_direct = 4;
    design_bell(
        {{square(request.sigma)}, request.order}, precision, filter.scale,
        precision.reach[request.order] * request.sigma,
        request.leading_order > request.order ? std::numeric_limits<double>::infinity() : widest_direct,
        filter);
  }
  filter.nan_radius = std::min(filter.nan_radius, request.length);
  filter.support =
      std::clamp(filter.is_recursive() ? whole(no_data_limit_in_sigmas * request.sigma) : filter.reach,
                 filter.nan_radius, request.length);
  return filter;
}

/// A design can take as long as a small image does, and axes and calls often repeat one.
///
/// This is not thread_local, because MinGW frees such an object before it runs the destructor. No thread
/// waits for the lock, which a forked child may have inherited taken.
class RecentDesigns {
 public:
  std::optional<LineFilter> find(const FilterRequest& request) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return std::nullopt;
    const auto found = std::ranges::find(designs_, request, &Design::first);
    return found == designs_.end() ? std::nullopt : std::optional(found->second);
  }

  void add(const FilterRequest& request, const LineFilter& filter) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return;
    designs_.emplace_front(request, filter);
    if (designs_.size() > remembered) designs_.pop_back();
  }

 private:
  using Design = std::pair<FilterRequest, LineFilter>;
  static constexpr std::size_t remembered = 12;

  std::mutex mutex_;
  std::deque<Design> designs_;
};

}  // namespace

Complex one_minus_decay(Complex exponent) {
  const double size = std::exp(-exponent.real());
  return {-std::expm1(-exponent.real()) + 2 * size * square(std::sin(exponent.imag() / 2)),
          size * std::sin(exponent.imag())};
}

i64 LineFilter::alignment() const {
  return decimation ? decimation->factor() * decimation->coarse.alignment() : 1;
}

int LineFilter::coarse_grids() const { return decimation ? 1 + decimation->coarse.coarse_grids() : 0; }

i64 LineFilter::flood() const {
  if (is_recursive() || (decimation && covers_period(*this))) return length;
  if (is_direct()) return radius() + BAND_ROWS + BAND_BATCH;
  constexpr i64 widest_vector = 16;
  return (decimation->coarse.flood() + BAND_ROWS + BAND_BATCH) * decimation->factor() + decimation->span +
         widest_vector;
}

i64 LineFilter::margin() const {
  // Beyond a flat border, the coarse line is flat too. Kernels read a little further, with weights of 0.
  constexpr i64 least = FLOAT64_SPLINE_CELLS / 2 + 1;
  const LineFilter& filter = decimation->coarse;
  return round_up(border().slope == 0 ? least : std::max(filter.reach, least), filter.alignment());
}

i64 LineFilter::first_reduced() const { return -decimation->span - margin() * decimation->factor(); }

LineFilter LineFilter::coarse() const {
  LineFilter filter = decimation->coarse;
  filter.length = (length - 1 + decimation->span) / decimation->factor() + 1 + 2 * margin();
  filter.mode = mode == BorderMode::constant ? mode : BorderMode::nearest;
  return filter;
}

double LineFilter::largest_gain() const {
  if (decimation) return decimation->coarse.largest_gain();
  double sum = std::abs(centre);
  for (const double tap : taps) sum += std::abs(tap);
  for (const auto& [rate, weight] : terms) sum += 2 * std::abs(weight) / std::expm1(rate.real());
  return sum;
}

LineFilter design_filter(const FilterRequest& request) {
  static auto* const recent = new RecentDesigns;  // never destroyed, as threads may still run at exit
  if (std::optional<LineFilter> known = recent->find(request)) return std::move(*known);
  LineFilter filter = design_anew(request);
  if (filter.radius() <= largest_band_radius) recent->add(request, filter);
  return filter;
}

LineFilter cut_at_support(LineFilter filter) {
  if (!filter.is_recursive() || filter.support >= std::min(filter.length, largest_folded_radius))
    return filter;
  const std::vector<Term> terms = std::exchange(filter.terms, {});
  const auto weight = [&](i64 offset) {
    const double magnitude = value_at(terms, std::abs(static_cast<double>(offset)));
    return offset > 0 ? filter.parity() * magnitude : magnitude;
  };
  std::vector<double> taps = tabulate(filter.support, weight);
  taps[filter.support] = std::exchange(filter.centre, 0);
  set_taps(taps, 1, filter);
  return filter;
}

LineFilter for_cpu(const LineFilter& filter, DType real) {
  // Its BandPass weighs each step of a short line once.
  if (!filter.decimation || (filter.length > largest_band_radius && !covers_period(filter))) return filter;
  return design_filter({.length = filter.length,
                        .sigma = filter.sigma,
                        .spacing = filter.order == 0 ? 1 : std::pow(filter.scale, -1.0 / filter.order),
                        .order = filter.order,
                        .mode = filter.mode,
                        .method = GaussianMethod::automatic,
                        .truncate = 0,
                        .real = real,
                        .is_for_cpu = true});
}

std::vector<double> plain_taps(const LineFilter& filter) {
  if (filter.is_direct()) return filter.taps;
  if (std::min(filter.reach, filter.length) > largest_folded_radius) return {};
  std::vector<double> taps;
  if (filter.decimation) {
    taps = unscaled_taps(filter, float64_precision);
    for (double& tap : taps) tap *= filter.scale;
  } else {
    // Each tap of the last period also stands for all that lie whole periods further out: a geometric series.
    const i64 period = period_of(filter.length, filter.mode);
    const bool wraps_up = filter.reach > filter.length;
    const i64 radius = wraps_up ? filter.length + period : filter.reach;
    std::vector<Term> repeated = filter.terms;
    for (auto& [rate, weight] : repeated) weight /= one_minus_decay(rate * static_cast<double>(period));
    taps = tabulate(radius, [&](i64 offset) {
      if (offset == 0) return filter.centre;
      const bool repeats = wraps_up && std::abs(offset) > filter.length;
      const double tap = value_at(repeats ? repeated : filter.terms, static_cast<double>(std::abs(offset)));
      return offset > 0 ? filter.parity() * tap : tap;
    });
  }
  return folded(taps, filter.length, filter.mode);
}

}  // namespace voxpace::gaussian_detail
