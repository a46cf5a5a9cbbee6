#include <algorithm>

#include "core/shape.hpp"
#include "ops/filter/features/passes.hpp"
#include "voxpace/gaussian.hpp"

namespace voxpace::features_detail {
namespace {

GaussianOptions options_for(const FeaturePlan& plan, int derivative) {
  GaussianOptions options{.sigma = {}, .order = {}, .mode = {}, .cval = plan.cval, .spacing = {}};
  Dims axes;
  for (const FilteredAxis& along : plan.axes) {
    options.sigma.push_back(along.sigma);
    options.order.push_back(order_along(plan.feature, plan.rank(), derivative, axes.size()));
    options.mode.push_back(along.mode);
    options.spacing.push_back(along.spacing);
    axes.push_back(along.axis);
  }
  options.axes = axes;
  return options;
}

}  // namespace

void compose_from_gaussians(Job& job, const FeaturePlan& plan, const exec::FilterBox& box) {
  constexpr double share_of_filters = 0.85;
  const View& input = box.inputs.front();
  const i64 count = input.size();
  const int derivatives = derivative_count(plan.feature, plan.rank());
  const int results = result_count(plan.feature, plan.rank());
  // A sum or a length takes one more derivative at a time, so no feature needs more room than its result.
  const bool accumulates = results == 1;
  const int held_apart = std::min(derivatives - results, results);
  const View others = job.allocate_beside(box.out, plan.real, {held_apart * count}, {0});

  const auto differentiate = [&](int derivative, const View& array, int place) {
    const View dense =
        array.with_layout(plan.real, input.shape(), dense_strides(input.shape(), size_of(plan.real)),
                          place * count * size_of(plan.real));
    gaussian(job.part(share_of_filters / derivatives), input, in_order(dense, box.order),
             options_for(plan, derivative));
  };
  const auto combine = [&](int rank, double share) {
    const auto on_device = box.out.memory() == Memory::host ? combine_on_cpu : combine_on_gpu;
    on_device(job, {plan.feature, rank, count, box.out, others}, share * (1 - share_of_filters));
  };

  for (int derivative = 0; derivative < results; ++derivative) differentiate(derivative, box.out, derivative);
  for (int derivative = results; derivative < derivatives; ++derivative) {
    differentiate(derivative, others, accumulates ? 0 : derivative - results);
    if (accumulates) combine(2, 1.0 / (derivatives - 1));
  }
  if (!accumulates || derivatives == 1) combine(plan.rank(), 1);
}

}  // namespace voxpace::features_detail
