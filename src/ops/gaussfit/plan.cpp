#include "ops/gaussfit/plan.hpp"

#include <limits>
#include <numbers>

#include "core/fail.hpp"

namespace voxpace::gaussfit_detail {
namespace {

// SETI@home's rounding of ln 2, which its published results depend on.
constexpr double curve_decay = 0.693;  // NOLINT(modernize-use-std-numbers)
// Here the curve's square root is 1e-15, which no longer changes a float32 variance.
constexpr double reach_in_sigmas = 10;

/// What would make this many spectra searchable, for the end of an error message.
std::string rebin_advice(i64 spectra, i64 asked) {
  constexpr std::size_t most_shown = 6;
  std::vector<i64> rebins;
  for (i64 length = gaussfit_fewest_points; length <= gaussfit_most_points; ++length) {
    if (spectra % length == 0) rebins.push_back(spectra / length);
  }
  if (rebins.empty()) {
    const i64 rebin =
        std::clamp(asked, ceil_div(spectra, gaussfit_most_points), spectra / gaussfit_fewest_points);
    return fmt::format("no rebin suits them all, but rebin {} suits the first {}", rebin,
                       spectra / rebin * rebin);
  }
  std::sort(rebins.begin(), rebins.end(), [&](i64 a, i64 b) {
    return std::pair(std::abs(a - asked), a) < std::pair(std::abs(b - asked), b);
  });
  rebins.resize(std::min(rebins.size(), most_shown));
  std::sort(rebins.begin(), rebins.end());
  std::string advice = "try rebin";
  for (const i64 rebin : rebins) advice += fmt::format("{} {}", rebin == rebins.front() ? "" : ",", rebin);
  return advice;
}

i32 checked_length(const Dims& shape, i64 rebin) {
  if (shape.size() < 2) fail("power must have axes [..., time, bin], but its shape is {}", to_string(shape));
  const i64 spectra = shape[shape.size() - 2];
  if (rebin < 1) fail("rebin must be at least 1, not {}", rebin);
  if (spectra < gaussfit_fewest_points) {
    fail("power of shape {} has {} spectra, but a search needs at least {}", to_string(shape), spectra,
         gaussfit_fewest_points);
  }
  if (spectra % rebin != 0) {
    fail("rebin {} does not divide the {} spectra: {}", rebin, spectra, rebin_advice(spectra, rebin));
  }
  const i64 length = spectra / rebin;
  if (length < gaussfit_fewest_points || length > gaussfit_most_points) {
    fail("rebin {} turns the {} spectra into {} points, but a search takes {} to {}: {}", rebin, spectra,
         length, gaussfit_fewest_points, gaussfit_most_points, rebin_advice(spectra, rebin));
  }
  return static_cast<i32>(length);
}

i32 checked_half_width(double sigma, i32 length) {
  // The window that the mean leaves out, of 4 × half_width + 1 points, must not cover the line.
  const i32 widest = (length - 2) / 4;
  const double rounded = std::floor(sigma + 0.5);
  if (std::isnan(sigma) || rounded < 1 || rounded > widest) {
    fail("sigma must be at least 0.5 and below {} for {} points, not {}", widest + 0.5, length, sigma);
  }
  return static_cast<i32>(rounded);
}

void check_numbers(const GaussFitOptions& options) {
  if (!std::isfinite(options.integrations) || options.integrations <= 0) {
    fail("integrations must be positive and finite, not {}", options.integrations);
  }
  for (const auto& [name, value] :
       {std::pair("peak_thresh", options.peak_thresh), std::pair("power_thresh", options.power_thresh)}) {
    if (std::isnan(value)) fail("{} must be a number, not nan", name);
  }
  for (const auto& [name, value] :
       {std::pair("chisq_thresh", options.chisq_thresh), std::pair("null_thresh", options.null_thresh)}) {
    if (std::isnan(value) || value < 0) fail("{} must be 0 or more, not {}", name, value);
  }
}

/// ln Gamma(shape) for a multiple of 1/2. std::lgamma writes a global, so threads cannot share it.
double log_gamma(double shape) {
  const auto steps = static_cast<i32>(std::ceil(shape)) - 1;
  double sum = shape - steps == 1 ? 0 : std::log(std::numbers::pi) / 2;
  for (i32 step = 1; step <= steps; ++step) sum += std::log(shape - step);
  return sum;
}

Distribution distribution_with(i32 degrees_of_freedom) {
  const double shape = degrees_of_freedom / 2.0;
  // Term k of the series is below exp(-k² / (2 × shape)).
  const double terms = std::min(std::ceil(shape) - 1, std::ceil(5 * std::sqrt(shape)));
  return {.shape = static_cast<f32>(shape),
          .log_density_at_shape = static_cast<f32>((shape - 1) * std::log(shape) - shape - log_gamma(shape)),
          .terms = static_cast<i32>(terms)};
}

/// The log of the chance that a gamma variate exceeds a threshold; 0 for a threshold that is switched off.
double log_tail(double shape, double x) {
  if (x == 0 || std::isinf(x)) return 0;
  const double log_density = (shape - 1) * std::log(x) - x - log_gamma(shape);
  constexpr i32 terms = 400;  // enough for float64 up to the longest line
  double ratio = 0;
  if (x < shape + 1) {
    for (i32 k = terms; k >= 0; --k) ratio = x / (shape + k) * (1 + ratio);
    return std::log1p(-std::exp(log_density) * ratio);
  }
  // Legendre's continued fraction.
  for (i32 k = terms; k > 0; --k) ratio = k * (k - shape) / (x + 2 * k + 1 - shape - ratio);
  return log_density + std::log(x / (x + 1 - shape - ratio));
}

f32 narrowed(double value) {
  constexpr double largest = std::numeric_limits<f32>::max();
  return static_cast<f32>(std::clamp(value, -largest, largest));
}

void fill_tables(Plan& plan) {
  const Model& model = plan.model;
  const auto curve = [&](i32 distance) {
    const double sigmas = distance / plan.options.sigma;
    return std::abs(sigmas) > reach_in_sigmas ? 0 : std::exp(-curve_decay * sigmas * sigmas);
  };
  double core_sum = 0;
  for (i32 d = -model.half_width; d <= model.half_width; ++d) core_sum += curve(d);
  for (i32 d = -model.half_width; d <= model.half_width; ++d) {
    plan.core_weights.push_back(static_cast<f32>(curve(d) / core_sum));
  }
  for (i32 d = -model.length; d < model.length + widest_vector; ++d) {
    plan.root_curve.push_back(static_cast<f32>(std::sqrt(curve(d))));
  }

  // The core is the peak plus the mean, and is never negative.
  const double least_core = plan.options.keep == KeepFits::all ? 0 : std::max(1.0 + model.peak_gate, 0.0);
  for (i32 offset = model.half_width; offset < model.length - model.half_width; ++offset) {
    plan.wing_weights.push_back(narrowed(-least_core / wing_points(&model, offset)));
  }
  plan.wing_weights.resize(round_up(plan.offsets(), widest_vector), std::numeric_limits<f32>::quiet_NaN());
}

}  // namespace

Plan plan_search(const Dims& shape, const GaussFitOptions& options) {
  const i32 length = checked_length(shape, options.rebin);
  const i32 half_width = checked_half_width(options.sigma, length);
  check_numbers(options);

  const Model model{
      .length = length,
      .half_width = half_width,
      .near_points = std::min(length, 2 * static_cast<i32>(reach_in_sigmas * options.sigma) + 1),
      .lists_hits_only = options.keep == KeepFits::hits ? 1 : 0,
      .group_gate = narrowed(options.peak_thresh / 6),
      // A third of a negative threshold would be the stricter test, and lose hits.
      .peak_gate = narrowed(std::min(options.peak_thresh / 3, options.peak_thresh)),
      .peak_thresh = narrowed(options.peak_thresh),
      .power_thresh = narrowed(options.power_thresh),
      .chisq_thresh = narrowed(options.chisq_thresh),
      .null_thresh = narrowed(options.null_thresh),
      .statistic_scale = narrowed(static_cast<double>(options.rebin) * options.integrations / length),
      .curve = distribution_with(length - 2),
      .flat = distribution_with(length - 1)};
  Plan plan{.options = options,
            .model = model,
            .score_shift = log_tail(model.flat.shape, options.null_thresh * length / 2) -
                           log_tail(model.curve.shape, options.chisq_thresh * length / 2)};
  fill_tables(plan);
  return plan;
}

}  // namespace voxpace::gaussfit_detail
