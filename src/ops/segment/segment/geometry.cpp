#include "ops/segment/segment/geometry.hpp"

#include <algorithm>
#include <utility>

#include "core/per_axis.hpp"
#include "ops/filter/gaussian/apply.hpp"

namespace voxpace::segment_detail {

Geometry::Geometry(const Dims& image_shape, const std::vector<double>& given_spacing)
    : shape(image_shape), spacing(spacing_of_all_axes(given_spacing, image_shape)) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) axes.push_back(axis);
  }
  if (axes.empty()) axes.push_back(0);
  // Of equal spacings, the last axes count as the finest.
  Dims finest_first = axes;
  std::ranges::sort(finest_first, {}, [&](i64 axis) { return std::pair(spacing[axis], -axis); });
  plane = Dims(finest_first.begin(), finest_first.begin() + std::min(axes.size(), 2));
  unit = spacing[plane[0]];
  for (double& each : spacing) each /= unit;
  for (const i64 axis : axes) longest = std::max(longest, extent(axis) * spacing[axis]);
}

Array Geometry::smoothed(const Context& context, const View& values, double sigma,
                         const std::optional<Array>& field) const {
  gaussian_detail::GaussianPlan plan = gaussian_detail::make_plan(
      values.dtype(), shape, {.sigma = {sigma}, .axes = axes, .spacing = spacing, .mask = field});
  plan.has_ordinary_samples = true;
  std::vector inputs{values};
  if (field) inputs.push_back(*field);
  return apply_plan(context, plan, inputs);
}

Neighbourhood Geometry::box(double reach) const {
  Neighbourhood chosen{.axes = axes};
  for (const i64 axis : axes)
    chosen.size.push_back(2 * static_cast<i64>(std::min(reach / spacing[axis], extent(axis))) + 1);
  return chosen;
}

double Geometry::samples_in_cube(double side, double least) const {
  double samples = 1;
  for (const i64 axis : axes) samples *= std::clamp(side / spacing[axis], least, extent(axis));
  return samples;
}

}  // namespace voxpace::segment_detail
