#include "ops/filter/morphology/streaming.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "exec/separable.hpp"

namespace voxpace::morphology_detail {
namespace {

constexpr double subtraction_share = 0.2;

/// The step along some of its box's axes.
Step along(Step step, std::span<const i64> axes) {
  for (int axis = 0; axis < step.stencil.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) step.stencil.before[axis] = step.stencil.after[axis] = 0;
  }
  return step;
}

void stream_step(Job& job, const Step& step, const View& input, const View& out, const Dims& order,
                 double share) {
  Dims axes;
  for (const i64 axis : order) {
    if (filtered_axes(step.stencil)[axis]) axes.push_back(axis);
  }
  const auto filter_for = [&](int first, int end, DType dtype) {
    return filter_of({{along(step, {axes.begin() + first, axes.begin() + end})}}, dtype, input.shape());
  };
  exec::stream_separable(job, {axes, input.dtype(), filter_for}, {{&input, 1}, out, order}, share);
}

}  // namespace

void stream_boxes(Job& job, const Recipe& recipe, const exec::FilterBox& box) {
  const View& input = box.inputs.front();
  const DType dtype = input.dtype();
  if (recipe.steps.size() == 1) {
    stream_step(job, recipe.steps.front(), input, box.out, box.order, 1);
    return;
  }
  const exec::Filter whole = filter_of(recipe, dtype, input.shape());
  if (exec::has_cheap_halos(job, whole, input, dtype)) {
    exec::stream_filter(job, whole, box);
    return;
  }

  // The result waits on the host until the end, so that a failure cannot cost an input that it overlaps.
  const View values = host_array(dtype, input.shape(), box.order);
  const double share = (recipe.subtracts ? 1 - subtraction_share : 1) / 2;
  stream_step(job, recipe.steps.front(), input, values, box.order, share);
  stream_step(job, recipe.steps.back(), values, values, box.order, share);
  if (recipe.subtracts) {
    const Recipe subtraction{.steps = {along(recipe.steps.front(), {})}, .subtracts = true};
    exec::stream_filter(job, filter_of(subtraction, dtype, input.shape()),
                        {std::array{values, input}, values, box.order}, subtraction_share);
  }
  job.copy(values, box.out);
}

}  // namespace voxpace::morphology_detail
