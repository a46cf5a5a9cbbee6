#include "ops/filter/features/plan.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/option_checks.hpp"
#include "core/per_axis.hpp"
#include "ops/filter/gaussian/design/line_filter.hpp"

namespace voxpace::features_detail {
namespace {

using gaussian_detail::LineFilter;

/// The shortest direct filter that has the Gaussian's stated accuracy, for a line without end. Where that
/// would be too long to fuse, it is the Gaussian's own, of any kind.
LineFilter line_filter(const FilteredAxis& along, int order, DType real) {
  // Narrower sampled kernels are far from the moments of a derivative, which the Gaussian's own have.
  constexpr double narrowest_sampled = 1.1;
  const auto cuts = real == DType::float32 ? std::array{4.6, 5.0, 5.2} : std::array{6.0, 6.4, 6.7};
  const double sigma = std::min(along.sigma / along.spacing, std::numeric_limits<double>::max());
  const bool is_sampled =
      sigma >= narrowest_sampled && cuts.at(order) * sigma <= double{LARGEST_FUSED_RADIUS};
  LineFilter filter = gaussian_detail::design_filter(
      {.length = most_elements,
       .sigma = sigma,
       .spacing = along.spacing,
       .order = order,
       .mode = BorderMode::nearest,
       .method = is_sampled ? GaussianMethod::direct : GaussianMethod::automatic,
       .truncate = cuts.at(order),
       .real = real});
  if (!is_sampled) return filter;

  // Mend the little that the cut takes from a ramp's slope or a parabola's curvature.
  double moment = 0;
  for (i64 k = -filter.radius(); k <= filter.radius(); ++k)
    moment += filter.taps[filter.radius() + k] * std::pow(static_cast<double>(k) * along.spacing, order);
  for (double& tap : filter.taps) tap *= std::max(order, 1) / moment;
  return filter;
}

FilteredAxis design_axis(double sigma, double spacing, Feature feature, DType real) {
  FilteredAxis along{.sigma = sigma, .spacing = spacing};
  for (int order = 0; order < ORDERS; ++order) {
    if (!uses_order(feature, order)) continue;
    const LineFilter filter = line_filter(along, order, real);
    along.radius = std::max(along.radius, filter.halo());
    if (order == 0) along.smoothing_radius = along.radius;
    along.is_direct = along.is_direct && filter.is_direct();
    if (along.is_direct) along.taps[order].assign(filter.taps.begin() + filter.radius(), filter.taps.end());
  }
  return along;
}

DType real_for(DType input, std::optional<DType> out) {
  if (out && !is_float(*out)) fail<TypeError>("out must be float32 or float64, but is {}", name_of(*out));
  return out.value_or(input != DType::float32 && size_of(input) >= 4 ? DType::float64 : DType::float32);
}

}  // namespace

FeaturePlan make_plan(Feature feature, DType dtype, const Dims& shape, const FeatureOptions& options,
                      std::optional<DType> out_dtype) {
  const Dims axes = checked_axes(options.axes, shape.size());
  const std::vector<double> sigma = one_per_axis("sigma", options.sigma, axes);
  const std::vector<BorderMode> mode = one_per_axis("mode", options.mode, axes);
  const std::vector<double> spacing = spacing_per_axis(options.spacing, axes, shape);

  FeaturePlan plan{feature, real_for(dtype, out_dtype)};
  for (int i = 0; i < axes.size(); ++i) {
    check_finite_not_negative("sigma", sigma[i]);
    if (sigma[i] == 0) continue;
    const auto is_alike = [&](const FilteredAxis& other) {
      return other.sigma == sigma[i] && other.spacing == spacing[i];
    };
    const auto alike = std::ranges::find_if(plan.axes, is_alike);
    FilteredAxis along =
        alike != plan.axes.end() ? *alike : design_axis(sigma[i], spacing[i], feature, plan.real);
    along.axis = static_cast<int>(axes[i]);
    along.mode = mode[i];
    plan.axes.push_back(std::move(along));
    if (mode[i] == BorderMode::constant) plan.cval = options.cval;
  }

  if (plan.axes.empty()) fail("sigma must be above 0 along at least one of the axes {}", to_string(axes));
  if (feature == HESSIAN_EIGENVALUES && plan.rank() != 2 && plan.rank() != 3) {
    fail(
        "hessian_eigenvalues needs 2 or 3 axes with a sigma above 0, but has {} in shape {}: choose with "
        "axes",
        plan.rank(), to_string(shape));
  }
  if (plan.real == DType::float32 && std::isfinite(plan.cval) &&
      std::abs(plan.cval) > std::numeric_limits<f32>::max()) {
    fail("cval {} does not fit in float32", plan.cval);
  }
  return plan;
}

Border Images::border(int along) const {
  return border_of(filter.at(along) != nullptr ? filter.at(along)->mode : BorderMode::nearest,
                   axis.at(along).extent);
}

std::optional<Images> images_to_fuse(const FeaturePlan& plan, const exec::FilterBox& box, bool on_gpu) {
  // Shorter rows would leave most of a vector or a warp idle, and sparser ones most of a cache line.
  const i64 shortest_row = on_gpu ? 8 : 24;
  constexpr i64 most_channels = 4;
  // Beyond these, the Gaussian's own filters are faster.
  const i64 largest_on_cpu = plan.real == DType::float32 ? 16 : 20;
  const i64 largest_radius = on_gpu ? i64{LARGEST_FUSED_RADIUS} : largest_on_cpu;
  if (plan.rank() != 2 && plan.rank() != 3) return std::nullopt;
  const Dims& shape = box.inputs.front().shape();
  Images images;
  int unplaced = plan.rank();
  i64 stride = element_count(shape);
  for (const i64 index : box.order) {
    const i64 extent = shape[static_cast<int>(index)];
    stride /= extent;
    const Axis axis{extent, {stride, stride}};
    const auto filter = std::ranges::find(plan.axes, index, &FilteredAxis::axis);
    if (filter == plan.axes.end()) {
      images.batch.push_back(axis);
      continue;
    }
    if (!filter->is_direct || filter->radius > largest_radius) return std::nullopt;
    images.filter.at(--unplaced) = &*filter;
    images.axis.at(unplaced) = axis;
  }
  const Axis& row = images.axis[ACROSS];
  return row.extent >= shortest_row && row.stride[0] <= most_channels ? std::optional(images) : std::nullopt;
}

}  // namespace voxpace::features_detail
