#include <algorithm>
#include <optional>
#include <vector>

#include "core/shape.hpp"
#include "ops/filter/features/passes.hpp"
#include "ops/filter/gaussian/checks.hpp"
#include "ops/filter/gaussian/passes.hpp"
#include "voxpace/gaussian.hpp"

namespace voxpace::features_detail {
namespace {

GaussianOptions options_for(const FeaturePlan& plan, int derivative) {
  GaussianOptions options{.sigma = {}, .order = {}, .mode = {}, .cval = plan.cval, .spacing = {}};
  options.dtype = plan.real;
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

/// Writes one derivative to an array, as a share of the job.
using Differentiate = FunctionRef<void(int derivative, const View& to, double share)>;

/// Takes derivatives of `shape`, and turns them into the feature in `out`.
void combine_derivatives(Job& job, const FeaturePlan& plan, const Dims& shape, const View& out,
                         Differentiate differentiate, double share) {
  const double share_of_filters = 0.85 * share;
  const i64 count = element_count(shape);
  const int derivatives = derivative_count(plan.feature, plan.rank());
  const int results = result_count(plan.feature, plan.rank());
  // A sum or a length takes one more derivative at a time, so no feature needs more room than its result.
  const bool accumulates = results == 1;
  const int held_apart = std::min(derivatives - results, results);
  const View others = job.allocate_beside(out, plan.real, {held_apart * count}, {0});

  const auto take = [&](int derivative, const View& array, int place) {
    const i64 bytes = size_of(plan.real);
    differentiate(derivative,
                  array.with_layout(plan.real, shape, dense_strides(shape, bytes), place * count * bytes),
                  share_of_filters / derivatives);
  };
  const auto combine = [&](int rank, double part) {
    const auto on_device = out.memory() == Memory::host ? combine_on_cpu : combine_on_gpu;
    on_device(job, {plan.feature, rank, count, out, others}, part * (share - share_of_filters));
  };

  for (int derivative = 0; derivative < results; ++derivative) take(derivative, out, derivative);
  for (int derivative = results; derivative < derivatives; ++derivative) {
    take(derivative, others, accumulates ? 0 : derivative - results);
    if (accumulates) combine(2, 1.0 / (derivatives - 1));
  }
  if (!accumulates || derivatives == 1) combine(plan.rank(), 1);
}

}  // namespace

bool share_coarse_grids(Job& job, const FeaturePlan& plan, const exec::FilterBox& box) {
  using namespace gaussian_detail;
  constexpr double share_each_way = 0.4;
  const View& input = box.inputs.front();
  std::vector<GaussianPlan> plans;
  for (int derivative = 0; derivative < derivative_count(plan.feature, plan.rank()); ++derivative) {
    const GaussianPlan own = gaussian_detail::make_plan(
        input.dtype(), input.shape(), options_for(plan, derivative), order_along(plan.feature, 1, 0, ACROSS));
    if (own.first_decimated() == nullptr || own.real != plan.real || own.may_overflow ||
        !is_ordinary_sample(own.outside))
      return false;
    plans.push_back(arranged(own, input.shape(), box.order));
  }
  const View samples = input.transposed(box.order);
  const std::optional<Array> coarse =
      reduce_to_coarsest(job, plans[0], samples, is_float(input.dtype()), share_each_way);
  if (!coarse) return false;

  const auto on_coarse_grid = [&](int derivative, const View& to, double share) {
    run_passes(job, plans[derivative].coarsest(), *coarse, to, false, share);
  };
  const Array filtered = job.allocate(plan.real, coarse->shape());
  if (plan.feature == LAPLACE) {
    // A sum can be taken before the way back.
    combine_derivatives(job, plan, coarse->shape(), filtered, on_coarse_grid, 1 - 2 * share_each_way);
    expand_from_coarsest(job, plans[0], filtered, box.out.transposed(box.order), share_each_way);
    return true;
  }
  const auto on_fine_grid = [&](int derivative, const View& to, double share) {
    on_coarse_grid(derivative, filtered, 0);
    expand_from_coarsest(job, plans[derivative], filtered, to, share);
  };
  combine_derivatives(job, plan, samples.shape(), box.out, on_fine_grid, 1 - share_each_way);
  return true;
}

void compose_from_gaussians(Job& job, const FeaturePlan& plan, const exec::FilterBox& box) {
  const View& input = box.inputs.front();
  const auto differentiate = [&](int derivative, const View& to, double share) {
    const View dense =
        to.with_layout(plan.real, input.shape(), dense_strides(input.shape(), size_of(plan.real)));
    gaussian(job.part(share), input, in_order(dense, box.order), options_for(plan, derivative));
  };
  combine_derivatives(job, plan, input.shape(), box.out, differentiate, 1);
}

}  // namespace voxpace::features_detail
