#include "ops/segment/peaks/plan.hpp"

#include <algorithm>
#include <cmath>

#include "core/option_checks.hpp"
#include "core/per_axis.hpp"
#include "ops/filter/compare/rule.hpp"

namespace voxpace::peaks_detail {
namespace {

PeakKeys keys_of_numbers(DType dtype) {
  const KeyRule order = key_rule(dtype);
  if (!is_float(dtype)) return {order, 0, order.last};
  return {order, order.sign - order.infinity, order.sign + order.infinity};
}

void apply_threshold(PeakPlan& plan, DType dtype, Number threshold) {
  if (std::holds_alternative<double>(threshold) && std::isnan(std::get<double>(threshold)))
    fail("threshold must be a number, not NaN");
  // No value of the type lies between the threshold and this rule's pivot.
  const compare_detail::Rule rule = compare_detail::rule_for(dtype, Comparison::greater, threshold);
  const u64 bits = visit_size(size_of(dtype), [&]<class T>(T) { return u64{*rule.pivot.data<T>()}; });
  const u64 key = Contest<u64>::key_of(&plan.keys, bits);
  const bool pivot_passes = rule.outcomes.at != 0;
  plan.may_have_peaks = pivot_passes || (rule.outcomes.above != 0 && key < plan.keys.highest);
  plan.keys.lowest = pivot_passes ? key : key + 1;
}

}  // namespace

PeakPlan make_plan(DType dtype, const Dims& shape, const PeakOptions& options) {
  // This keeps a sample that is at the distance but for rounding, such as the third at 0.3 in steps of 0.1.
  constexpr double rounding = 1 + 1e-12;
  const Dims axes = checked_axes(options.axes, shape.size());
  const std::vector<double> distance = one_per_axis("min_distance", options.min_distance, axes);
  const std::vector<double> spacing = spacing_per_axis(options.spacing, axes, shape);

  const Dims zeros = Dims::filled(shape.size(), 0);
  PeakPlan plan{zeros, zeros, keys_of_numbers(dtype), !options.threshold};
  for (int i = 0; i < axes.size(); ++i) {
    check_not_negative("min_distance", distance[i]);
    const auto axis = static_cast<int>(axes[i]);
    const auto length = static_cast<double>(shape[axis]);
    plan.radius[axis] = static_cast<i64>(std::min(distance[i] / spacing[i] * rounding, length));
    plan.is_image_axis[axis] = 1;
  }
  if (options.threshold) apply_threshold(plan, dtype, *options.threshold);
  return plan;
}

SearchedArray::SearchedArray(Job& job, const PeakPlan& plan, std::span<const View> inputs)
    : values(job.to_device(inputs.front())), search{.keys = plan.keys}, floor_count(plan.has_floors ? 1 : 0) {
  if (inputs.size() > 1) mask = job.to_device(inputs.back());
  if (size_of(mask.dtype()) > 1) mask = compare(job.part(0), mask, Comparison::not_equal, i64{0});

  const Dims& shape = values.shape();
  const Dims place_strides = dense_strides(shape);
  for (const i64 each : result_order(values)) {
    const auto axis = static_cast<int>(each);
    if (shape[axis] == 1) continue;
    const bool is_batch = plan.is_image_axis[axis] == 0;
    search.axis[rank++] = {.extent = shape[axis],
                           .radius = std::min(plan.radius[axis], shape[axis] - 1),
                           .value_stride = values.strides()[axis] / size_of(values.dtype()),
                           .mask_stride = mask.size() > 0 ? mask.strides()[axis] : 0,
                           .place_stride = place_strides[axis],
                           .image_stride = is_batch ? floor_count : 0};
    if (is_batch) floor_count *= shape[axis];
  }
  if (rank == 0) search.axis[rank++] = {.extent = 1, .place_stride = 1};
}

}  // namespace voxpace::peaks_detail
