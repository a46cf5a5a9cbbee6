// A mean over the valid samples cannot be taken one axis at a time. So a block that meets gaps carries their
// sums and their weights as planes of their own, until after the last pass. Its values go on as if it could,
// which shows where the results are not finite, and where the ground is flat.
// Other blocks hold only their values, and pay nothing for this.

#include "ops/filter/gaussian/block_passes.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/shape.hpp"
#include "ops/filter/gaussian/apply.hpp"
#include "ops/filter/gaussian/checks.hpp"
#include "ops/filter/gaussian/gaps/gaps.hpp"

namespace voxpace {
namespace {

using namespace gaussian_detail;
using exec::BlockPass;
using exec::BlockState;

// The planes beside the values. The first is 1 where the others hold. The notes are the ends of the range of
// the valid samples.
constexpr const char* is_split_plane = "is_split";
constexpr const char* sums_plane = "sums";
constexpr const char* weights_plane = "weights";

/// A copy of a plane on the host, or zeros if the block has none.
Array copy_of(Job& job, const BlockState& block, const char* name, DType dtype) {
  const Array copy = Array::zeros(dtype, block.planes.at(BlockState::values).shape());
  if (block.planes.contains(name)) gaussian(job.on_host(), block.planes.at(name), copy, {.sigma = {0}});
  return copy;
}

/// The block on the host, with the sums and weights of all its samples.
template <class Real>
BlockState split(Job& job, const BlockState& block, const GaussianPlan& plan) {
  BlockState all{{{is_split_plane, copy_of(job, block, is_split_plane, DType::uint8)}}};
  for (const char* name : {BlockState::values, sums_plane, weights_plane})
    all.planes[name] = copy_of(job, block, name, plan.real);
  const std::span<u8> is_split = all.planes[is_split_plane].elements<u8>();
  const Real* values = all.planes[BlockState::values].data<Real>();
  Real* sums = all.planes[sums_plane].data<Real>();
  Real* weights = all.planes[weights_plane].data<Real>();
  auto range = Gaps<double>::empty_summary();
  const auto include = [&](double value) {
    range = Gaps<double>::merge_summaries(range, {.low = value, .high = value});
  };
  std::ranges::for_each(block.notes, include);
  if (plan.has_constant_border() && std::isfinite(plan.outside)) include(plan.outside);
  for (std::size_t i = 0; i < is_split.size(); ++i) {
    if (std::exchange(is_split[i], 1) != 0 || !std::isfinite(values[i])) continue;
    sums[i] = values[i];
    weights[i] = 1;
    include(values[i]);
  }
  if (range.low <= range.high) all.notes = {range.low, range.high};
  return all;
}

template <class Real>
Array join(Job& job, const BlockState& block, const GaussianPlan& plan) {
  const std::vector<double> range = block.notes.empty() ? std::vector{0.0} : block.notes;
  const auto how = join_options(plan, static_cast<Real>(range.front()), static_cast<Real>(range.back()));
  const Array sums = job.to_host(block.planes.at(sums_plane));
  const Array weights = job.to_host(block.planes.at(plan.only_smooths() ? weights_plane : sums_plane));
  Array results = copy_of(job, block, BlockState::values, plan.real);
  for (i64 i = 0; i < results.size(); ++i) {
    Real& value = results.data<Real>()[i];
    const Real weight = how.only_smooths != 0 ? weights.data<const Real>()[i] : 1;
    if (std::isfinite(value))
      value = Gaps<Real>::weighted_mean(sums.data<const Real>()[i], weight, value, &how);
  }
  return results;
}

/// The filters of one pass, for a block of this shape.
GaussianPlan plan_of_pass(const GaussianPlan& whole, const BlockPass& pass, const Dims& shape) {
  const auto contains = [](const Dims& axes, i64 axis) { return std::ranges::count(axes, axis) > 0; };
  GaussianPlan plan = whole.for_part(shape);
  for (AxisFilter& each : plan.filters) {
    if (contains(pass.done, each.axis)) plan.outside *= each.filter.gain;
    if (contains(pass.inner, each.axis)) each.filter.mode = BorderMode::reflect;
  }
  std::erase_if(plan.filters, [&](const AxisFilter& each) { return !contains(pass.axes, each.axis); });
  if (!plan.has_constant_border()) plan.outside = 0;
  // A halo's own results are wrong, so any check against the result's type waits until it is cut off.
  if (pass.axes.size() < shape.size() || whole.may_not_fit) plan.result = plan.real;
  plan.may_not_fit = false;
  return plan;
}

BlockState run_pass(const GaussianPlan& whole, const Context& context, const BlockState& block,
                    const BlockPass& pass) {
  const Array& values = block.planes.at(BlockState::values);
  GaussianPlan plan = plan_of_pass(whole, pass, values.shape());
  Job job(context, {values});
  BlockState next;
  if (pass.axes.size() == values.rank() || (block.planes.size() == 1 && is_ordinary_sample(plan.outside) &&
                                            (!pass.done.empty() || has_only_ordinary_samples(job, values)))) {
    next.planes[BlockState::values] = apply_plan(job.part(1), plan, std::array<View, 1>{values});
  } else {
    next = (plan.real == DType::float32 ? split<f32> : split<f64>)(job, block, plan);
    if (!std::ranges::all_of(next.notes, is_ordinary_sample)) plan = for_no_data(plan);
    const auto filter = [&](const char* name, double outside) {
      const View plane = next.planes[name];
      plan.outside = outside;
      apply_plan(job.part(1.0 / 3), plan, {&plane, 1}, &plane);
    };
    const double outside = plan.outside;
    filter(BlockState::values, outside);
    filter(sums_plane, std::isfinite(outside) ? outside : 0);
    if (whole.only_smooths()) filter(weights_plane, std::isfinite(outside) ? 1 : 0);
    for (auto& [name, plane] : next.planes) plane = job.copy_back(plane, values);
  }
  job.finish();
  return next;
}

BlockState finish(const GaussianPlan& whole, const Context& context, const BlockState& block) {
  Array values = block.planes.at(BlockState::values);
  if (block.planes.size() == 1 && values.dtype() == whole.result) return block;
  Job job(context, {values});
  if (block.planes.size() > 1)
    values = job.copy_back((whole.real == DType::float32 ? join<f32> : join<f64>)(job, block, whole), values);
  if (values.dtype() != whole.result) {
    // This is too light to be worth a transfer.
    values = apply_plan(values.memory() == Memory::host ? job.on_host() : job.part(0),
                        {.real = whole.real,
                         .result = whole.result,
                         .may_not_fit = whole.may_not_fit,
                         .is_of_integers = whole.is_of_integers},
                        std::array<View, 1>{values});
  }
  job.finish();
  return {{{BlockState::values, values}}};
}

}  // namespace

exec::SeparableFilter gaussian_in_blocks(DType dtype, const Dims& shape, const GaussianOptions& options) {
  const GaussianPlan plan = make_plan(dtype, shape, options);
  exec::SeparableFilter declared{};
  declared.result = plan.result;
  declared.working = plan.real;
  declared.reach = reach_of(plan, shape.size());
  declared.run_pass = std::bind_front(run_pass, plan);
  declared.finish = std::bind_front(finish, plan);
  return declared;
}

}  // namespace voxpace
