#include "ops/filter/gaussian/apply.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "ops/filter/gaussian/checks.hpp"
#include "ops/filter/gaussian/gaps/gaps.hpp"
#include "ops/filter/gaussian/gpu/fixed_point.hpp"
#include "ops/filter/gaussian/gpu/streaming.hpp"
#include "ops/filter/gaussian/passes.hpp"
#include "ops/filter/gaussian/scratch.hpp"

namespace voxpace::gaussian_detail {
namespace {

using Apply = void (*)(Job&, const GaussianPlan&, std::span<const View>, const View&);

/// A body for the executor, from a function of an arranged plan and its stand-in for a lack of float64.
exec::Filter::Body in_memory_order(const GaussianPlan& plan, Apply usual, Apply in_fixed_point) {
  return [=, &plan](Job& job, const exec::FilterBox& box) {
    const DType source = box.inputs[0].dtype();
    const bool lacks_real = plan.real == DType::float64 && !job.device().has_float64;
    if (lacks_real && !plan.is_of_integers)
      job.require_float64(fmt::format("gaussian from {} to {}", name_of(source), name_of(plan.result)));
    const Apply apply = lacks_real ? in_fixed_point : usual;
    std::vector<View> inputs;
    for (const View& input : box.inputs) inputs.push_back(input.transposed(box.order));
    apply(job, arranged(plan, box.out.shape(), box.order), inputs, box.out.transposed(box.order));
  };
}

/// How the CPU takes a large batch: so many positions at a time, along an axis that no filter crosses.
struct BatchCut {
  int axis;
  i64 thickness;
};

/// Parts of a batch keep the values between passes in the cache, and need no fresh memory for them.
std::optional<BatchCut> cut_of_batch(const GaussianPlan& plan, std::span<const View> inputs,
                                     const View& out) {
  constexpr i64 shortest_run = 1 * KiB;
  const i64 most_samples = largest_recycled_bytes / size_of(plan.real);
  // In place, a derivative that overflows must leave the whole as it was.
  const bool may_go_in_parts = std::ranges::all_of(inputs, [&](const View& input) {
    return !may_overlap(input, out) ||
           (is_same_array(input, out) && input.dtype() == out.dtype() && plan.only_smooths());
  });
  if (out.size() <= most_samples || plan.filters.empty() || !may_go_in_parts) return std::nullopt;
  const Dims strides = dense_strides(out.shape());
  for (int axis = 0; axis < out.rank(); ++axis) {
    const i64 extent = out.shape()[axis];
    if (extent == 1 || std::ranges::count(plan.filters, axis, &AxisFilter::axis) > 0) continue;
    const i64 thickness =
        std::max(most_samples / (out.size() / extent), ceil_div(shortest_run, strides[axis]));
    if (thickness < extent) return BatchCut{axis, ceil_div(extent, ceil_div(extent, thickness))};
  }
  return std::nullopt;
}

void filter_whole(Job& job, const GaussianPlan& plan, std::span<const View> inputs, const View& out) {
  const View& input = inputs[0];
  if (inputs.size() == 1 && plan.filters.empty() && input.dtype() == out.dtype()) {
    job.copy(input, out, 1);
    return;
  }
  if (inputs.size() == 1 && is_ordinary_sample(plan.outside) && !plan.may_overflow) {
    const bool checks_samples =
        is_float(input.dtype()) && !plan.filters.empty() && !plan.has_ordinary_samples;
    if (checks_samples && plan.nan == NanPolicy::omit) prepare_means(job, plan, input, out);
    const Zones zones = run_passes(job, plan, input, out, checks_samples, 1);
    if (zones == 0 || patch_gaps(job, plan, input, out, zones)) return;
  }
  filter_with_gaps(job, plan, inputs, out);
}

}  // namespace

Array apply_plan(const Context& context, const GaussianPlan& plan, std::span<const View> inputs,
                 const View* out) {
  const exec::Filter filter{.result = plan.result,
                            .reach = reach_of(plan, inputs[0].rank()),
                            .cpu = in_memory_order(plan, filter_into, filter_in_fixed_point),
                            .gpu = in_memory_order(plan, filter_into, filter_in_fixed_point),
                            .takes_any_layout = true,
                            .stream = in_memory_order(plan, filter_streamed, stream_in_fixed_point)};
  return exec::run_filter(context, filter, inputs, out);
}

void filter_arranged(Job& job, const GaussianPlan& plan, std::span<const View> inputs, const View& out) {
  const std::optional<BatchCut> cut = job.on_gpu() ? std::nullopt : cut_of_batch(plan, inputs, out);
  if (!cut) {
    filter_whole(job, plan, inputs, out);
    return;
  }
  const i64 extent = out.shape()[cut->axis];
  for (i64 start = 0; start < extent; start += cut->thickness) {
    const i64 end = std::min(start + cut->thickness, extent);
    const Progress::Stage part(job.progress(),
                               static_cast<double>(end - start) / static_cast<double>(extent));
    std::vector<View> parts;
    for (const View& input : inputs) parts.push_back(input.sliced(cut->axis, start, end));
    filter_arranged(job, plan, parts, out.sliced(cut->axis, start, end));
  }
}

void filter_into(Job& job, const GaussianPlan& plan, std::span<const View> inputs, const View& out) {
  if (!plan.may_not_fit) {
    filter_arranged(job, plan, inputs, out);
    return;
  }
  const bool only_converts = inputs.size() == 1 && plan.filters.empty() && inputs[0].dtype() == plan.real;
  const View results = only_converts ? inputs[0] : job.allocate(plan.real, out.shape());
  const double share_of_filters = only_converts ? 0 : 0.9;
  if (!only_converts) {
    const Progress::Stage filters(job.progress(), share_of_filters);
    filter_arranged(job, plan, inputs, results);
  }
  require_fit(job, results, plan.result);
  run_passes(job, {plan.real, plan.result}, results, out, false, 1 - share_of_filters);
}

std::vector<exec::Reach> reach_of(const GaussianPlan& plan, int rank) {
  std::vector<exec::Reach> reach(rank);
  for (const auto& [axis, filter, layout] : plan.filters)
    reach[axis] = {filter.halo(), filter.mode == BorderMode::wrap, filter.alignment()};
  return reach;
}

}  // namespace voxpace::gaussian_detail
