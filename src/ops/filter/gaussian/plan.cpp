#include "ops/filter/gaussian/plan.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "core/fail.hpp"
#include "core/option_checks.hpp"
#include "core/per_axis.hpp"
#include "core/shape.hpp"

namespace voxpace {
namespace gaussian_detail {
namespace {

constexpr double default_truncate = 4;

/// The sigma that `sigma` or `fwhm` gives each of `axes`.
std::vector<double> checked_sigmas(const GaussianOptions& options, const Dims& axes) {
  if (!options.sigma.empty() && !options.fwhm.empty()) fail("give sigma or fwhm, not both");
  const bool is_fwhm = !options.fwhm.empty();
  const std::string_view name = is_fwhm ? "fwhm" : "sigma";
  const std::vector<double>& given = is_fwhm ? options.fwhm : options.sigma;
  for (const double width : given) check_finite_not_negative(name, width);
  std::vector<double> widths = one_per_axis(name, given, axes);
  for (double& width : widths) {
    if (is_fwhm) width /= std::sqrt(8 * std::numbers::ln2);
  }
  return widths;
}

void check_values(const GaussianOptions& options) {
  for (const int order : options.order) {
    if (order < 0 || order > 2) fail("order must be 0, 1 or 2, not {}", order);
    if (order > 0 && options.nan == NanPolicy::omit) fail("nan 'omit' only smooths, but order is {}", order);
    if (order > 0 && options.mask) fail("a mask only smooths, but order is {}", order);
  }
  if (options.dtype == DType::boolean) fail<TypeError>("dtype or out is bool: the result must be numbers");
  const bool is_unsigned = options.dtype && !is_float(*options.dtype) && !is_signed_integer(*options.dtype);
  if (is_unsigned && std::ranges::any_of(options.order, [](int order) { return order > 0; })) {
    fail<TypeError>("a derivative needs a signed type, but dtype or out is {}", name_of(*options.dtype));
  }
  if (!options.truncate) return;
  if (options.method != GaussianMethod::direct)
    fail("truncate ({}) needs method 'direct'", *options.truncate);
  check_finite_not_negative("truncate", *options.truncate);
}

bool changes_nothing(const FilterRequest& request) {
  const bool is_lone_sample = request.length == 1 && request.mode != BorderMode::constant;
  return request.length == 0 || (request.order == 0 && (request.sigma == 0 || is_lone_sample));
}

std::pair<double, double> range_of(DType dtype) {
  if (dtype == DType::boolean) return {0, 1};
  return visit_dtype(dtype, []<class T>(T) {
    return std::pair{static_cast<double>(std::numeric_limits<T>::lowest()),
                     static_cast<double>(std::numeric_limits<T>::max())};
  });
}

/// No value of any pass is larger than this times the largest sample.
double largest_gain(const GaussianPlan& plan) {
  double gain = 1;
  for (const AxisFilter& each : plan.filters) gain *= std::max(each.filter.largest_gain(), 1.0);
  return gain;
}

bool may_not_fit(const GaussianPlan& plan, DType input) {
  if (plan.result == plan.real) return false;
  if (is_float(input) && !is_float(plan.result)) return true;
  if (!holds_value(plan.result, plan.outside)) return true;
  if (plan.only_smooths() && input == plan.result) return false;
  auto [low, high] = range_of(input);
  if (!plan.only_smooths()) {
    high = std::max({-low, high, std::abs(plan.outside)});
    for (const AxisFilter& each : plan.filters) high *= each.filter.largest_gain();
    low = -high;
  }
  return !std::isfinite(high) || !holds_value(plan.result, low) || !holds_value(plan.result, high);
}

}  // namespace

bool holds_value(DType dtype, double value) {
  const auto [low, high] = range_of(dtype);
  if (is_float(dtype)) return !std::isfinite(value) || std::abs(value) <= high;
  // The highest value of a 64-bit type is no double, but then this is the power of two above it.
  const double above = high + 1;
  return std::rint(value) >= low && std::rint(value) < above;
}

bool GaussianPlan::has_constant_border() const {
  return std::ranges::any_of(filters,
                             [](const AxisFilter& each) { return each.filter.mode == BorderMode::constant; });
}

bool GaussianPlan::only_smooths() const {
  return std::ranges::all_of(filters, [](const AxisFilter& each) { return each.filter.order == 0; });
}

double GaussianPlan::outside_after(std::size_t count) const {
  double value = outside;
  for (std::size_t i = 0; i < count; ++i) value *= filters[i].filter.gain;
  return value;
}

const AxisFilter* GaussianPlan::first_decimated() const {
  const auto found = std::ranges::max_element(filters, {}, [](const AxisFilter& each) {
    const LineFilter& filter = each.filter;
    return std::pair{filter.decimation && !filter.decimation->is_mostly_border, filter.coarse_grids()};
  });
  return found != filters.end() && found->filter.decimation ? &*found : nullptr;
}

GaussianPlan GaussianPlan::coarser() const {
  GaussianPlan rest = *this;
  rest.filters[first_decimated() - filters.data()].filter = first_decimated()->filter.coarse();
  return rest;
}

GaussianPlan GaussianPlan::coarsest() const {
  return first_decimated() != nullptr ? coarser().coarsest() : *this;
}

GaussianPlan GaussianPlan::for_part(const Dims& shape) const {
  GaussianPlan part = *this;
  for (AxisFilter& each : part.filters) each.filter.length = shape[each.axis];
  return part;
}

GaussianPlan make_plan(DType dtype, const Dims& shape, const GaussianOptions& options, int leading_order) {
  element_count(shape);
  const Dims axes = checked_axes(options.axes, shape.size());
  const std::vector<double> sigmas = checked_sigmas(options, axes);
  const std::vector<int> orders = one_per_axis("order", options.order, axes);
  const std::vector<BorderMode> modes = one_per_axis("mode", options.mode, axes);
  const std::vector<double> spacing = spacing_per_axis(options.spacing, axes, shape);
  check_values(options);

  const bool is_wide = (dtype != DType::float32 && size_of(dtype) >= 4) || options.dtype == DType::float64;
  const DType real = is_wide ? DType::float64 : DType::float32;
  GaussianPlan plan{.real = real, .result = options.dtype.value_or(real), .nan = options.nan};
  for (int i = 0; i < axes.size(); ++i) {
    const auto axis = static_cast<int>(axes[i]);
    const double sigma = sigmas[i] / spacing[i];
    const FilterRequest request{.length = shape[axis],
                                .sigma = std::min(sigma, std::numeric_limits<double>::max()),
                                .spacing = spacing[i],
                                .order = orders[i],
                                .mode = modes[i],
                                .method = options.method,
                                .truncate = options.truncate.value_or(default_truncate),
                                .real = real,
                                .leading_order = leading_order};
    if (request.order > 0 && sigma == 0)
      fail("order {} on axis {} needs a sigma above 0", request.order, axis);
    if (!changes_nothing(request)) plan.filters.push_back({axis, design_filter(request)});
  }
  if (plan.has_constant_border() && !options.mask) {
    plan.outside = is_wide ? options.cval : static_cast<float>(options.cval);
    if (std::isfinite(options.cval) && !std::isfinite(plan.outside)) {
      fail("cval {} does not fit in float32: ask for dtype float64", options.cval);
    }
  }
  plan.is_of_integers = !is_float(dtype);
  plan.may_not_fit = may_not_fit(plan, dtype);
  plan.may_overflow =
      !plan.only_smooths() && !(no_data_magnitude * largest_gain(plan) < range_of(real).second / 4);
  return plan;
}

}  // namespace gaussian_detail

GaussianMethod gaussian_method_named(std::string_view name) {
  if (name == "auto") return GaussianMethod::automatic;
  if (name == "direct") return GaussianMethod::direct;
  if (name == "young-van-vliet") return GaussianMethod::young_van_vliet;
  fail("method must be 'auto', 'direct' or 'young-van-vliet', not '{}'", name);
}

}  // namespace voxpace
