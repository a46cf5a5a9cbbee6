#include "ops/gaussfit/plan.hpp"

#include <limits>
#include <numbers>

namespace voxpace::gaussfit_detail {
namespace {

// SETI@home's rounding of ln 2, which its published results depend on.
constexpr double curve_decay = 0.693;  // NOLINT(modernize-use-std-numbers)
// Here the curve's square root is 1e-15, which no longer changes a float32 variance.
constexpr double reach_in_sigmas = 10;

// SETI@home's thresholds, and the length that they were made for. In fewer points noise often meets them.
constexpr double seti_peak_thresh = 3.2;
constexpr double seti_chisq_thresh = 1.42;
constexpr double seti_null_thresh = 2.1;
constexpr double seti_power_thresh = 3;
constexpr i32 seti_length = 64;

/// Quieter input, and input without noise, is taken to have noise of 1e-5 of its level. That is well above
/// what rounding to float32 adds.
constexpr double most_spectra_per_point = 1e10;

constexpr double infinity = std::numeric_limits<double>::infinity();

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

f32 clamped_to_f32(double value) {
  constexpr double largest = std::numeric_limits<f32>::max();
  return static_cast<f32>(std::clamp(value, -largest, largest));
}

/// The ratio of core to floor at which z_of gives `z`. It is infinite if no ratio does.
double ratio_for(double z, double floor_variance, double core_variance) {
  const double b = floor_variance;
  const double c = core_variance;
  const double leading = (1 - b) * (1 - b) - z * z * b;
  if (b >= 1 || leading <= 0) return infinity;
  const double root = ((1 - b) * (1 - c) + z * std::sqrt(b * (1 - c) * (1 - c) + c * leading)) / leading;
  return root * root * root;
}

/// The least ratio of core to floor that passes the gate at an offset.
double gate_ratio(const SearchPlan& plan, i32 offset) {
  const FitModel& model = plan.model;
  if (plan.options.keep == KeepFits::all) return 0;
  if (model.is_automatic == 0) return std::max(1.0 + model.peak_gate, 0.0);
  return ratio_for(GAUSSFIT_GATE_Z, double{model.point_variance} / wing_points(&model, offset),
                   model.core_variance);
}

void fill_tables(SearchPlan& plan) {
  FitModel& model = plan.model;
  const auto curve = [&](i32 distance) {
    const double sigmas = distance / plan.options.sigma;
    return std::abs(sigmas) > reach_in_sigmas ? 0 : std::exp(-curve_decay * sigmas * sigmas);
  };
  double core_sum = 0;
  for (i32 d = -model.half_width; d <= model.half_width; ++d) core_sum += curve(d);
  double squared_weights = 0;
  for (i32 d = -model.half_width; d <= model.half_width; ++d) {
    const double weight = curve(d) / core_sum;
    plan.core_weights.push_back(static_cast<f32>(weight));
    squared_weights += weight * weight;
  }
  model.core_variance = static_cast<f32>(squared_weights * model.point_variance);
  model.per_core_deviation = 1 / std::sqrt(model.core_variance);
  for (i32 d = -model.length; d < model.length + most_lanes; ++d) {
    plan.root_curve.push_back(static_cast<f32>(std::sqrt(curve(d))));
  }
  for (i32 offset = model.half_width; offset < model.length - model.half_width; ++offset) {
    plan.wing_weights.push_back(clamped_to_f32(-gate_ratio(plan, offset) / wing_points(&model, offset)));
  }
  plan.wing_weights.resize(round_up(plan.offsets(), most_lanes), std::numeric_limits<f32>::quiet_NaN());
}

}  // namespace

SearchPlan plan_search(i64 spectra, const GaussFitOptions& options, double spectra_per_point) {
  const auto length = static_cast<i32>(spectra / options.rebin);
  const bool is_automatic = test_of(options) == GaussFitTest::automatic;
  const double peak_thresh =
      is_automatic && length < seti_length ? infinity : options.peak_thresh.value_or(seti_peak_thresh);
  const double chisq_thresh = options.chisq_thresh.value_or(seti_chisq_thresh);
  const double null_thresh = options.null_thresh.value_or(seti_null_thresh);
  const double assumed_spectra = std::min(spectra_per_point, most_spectra_per_point);

  const FitModel model{
      .length = length,
      .half_width = static_cast<i32>(std::floor(options.sigma + 0.5)),
      .near_points = std::min(length, 2 * static_cast<i32>(reach_in_sigmas * options.sigma) + 1),
      .lists_hits_only = options.keep == KeepFits::hits ? 1 : 0,
      .is_automatic = is_automatic ? 1 : 0,
      .boxcar_gate = clamped_to_f32(peak_thresh / 6),
      // A third of a negative threshold would be the stricter test, and lose hits.
      .peak_gate = clamped_to_f32(std::min(peak_thresh / 3, peak_thresh)),
      .peak_thresh = clamped_to_f32(peak_thresh),
      .power_thresh = clamped_to_f32(options.power_thresh.value_or(seti_power_thresh)),
      .chisq_thresh = clamped_to_f32(chisq_thresh),
      .null_thresh = clamped_to_f32(null_thresh),
      .statistic_scale = clamped_to_f32((is_automatic ? assumed_spectra : spectra_per_point) / length),
      .point_variance = clamped_to_f32(1 / (9 * assumed_spectra)),
      .curve = distribution_with(length - 2),
      .flat = distribution_with(length - 1)};
  SearchPlan plan{.options = options,
                  .spectra_per_point = spectra_per_point,
                  .model = model,
                  .score_shift = log_tail(model.flat.shape, null_thresh * length / 2) -
                                 log_tail(model.curve.shape, chisq_thresh * length / 2)};
  fill_tables(plan);
  return plan;
}

}  // namespace voxpace::gaussfit_detail
