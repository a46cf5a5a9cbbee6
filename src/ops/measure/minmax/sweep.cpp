#include "ops/measure/minmax/sweep.hpp"

#include <algorithm>
#include <numeric>

#include "core/fail.hpp"
#include "core/shape.hpp"

namespace voxpace::minmax_detail {
namespace {

// A dense line this long is worth walking even if another reduced axis is longer.
constexpr i64 long_row_bytes = 4 * KiB;
// Taking rows together multiplies the partials, so it pays only for lines this many times longer.
constexpr i64 least_folded_length = 32;

bool is_reduced(const Axis& axis) { return axis.stride[target] == 0; }

/// The input's axes in their simplest form. Flipping an axis moves `start` to its far end.
Axes simplified_axes(const View& data, const Plan& plan, Offsets& start) {
  Dims steps = data.strides();
  for (i64& step : steps) step /= size_of(data.dtype());
  Axes axes(data.shape(), {steps, plan.target_strides, plan.position_strides});
  for (Axis& axis : axes) {
    if (is_reduced(axis) && axis.stride[input] == 0) axis.extent = 1;
    // Ties go to the first position, which is simplest if positions rise along every line.
    if (axis.stride[input] >= 0 || axis.stride[position] != 0) continue;
    for (const Operand operand : {input, target}) {
      start[operand] += axis.stride[operand] * (axis.extent - 1);
      axis.stride[operand] = -axis.stride[operand];
    }
  }
  return axes.in_memory_order(input).collapsed();
}

Axis take_line(Axes& axes, i64 element_size) {
  const auto merit = [&](const Axis& axis) {
    const bool is_long_row = axis.stride[input] == 1 && axis.extent * element_size >= long_row_bytes;
    return std::tuple(is_reduced(axis), is_reduced(axis) && is_long_row, axis.extent);
  };
  const Axis* best = std::max_element(axes.begin(), axes.end(),
                                      [&](const Axis& a, const Axis& b) { return merit(a) < merit(b); });
  if (best == axes.end() || !is_reduced(*best)) return {};
  return axes.take(static_cast<int>(best - axes.begin()));
}

/// Takes `factor` rows as one, and returns a sweep of the rows left over.
Sweep fold(Sweep& sweep, i64 factor) {
  Sweep rest = sweep;
  const i64 folded_rows = sweep.line.extent / factor * factor;
  rest.line.extent -= folded_rows;
  rest.share = static_cast<double>(rest.line.extent) / static_cast<double>(sweep.line.extent);
  sweep.share -= rest.share;

  sweep.others.push_back({factor, sweep.line.stride});
  std::rotate(sweep.others.end() - 1 - rest.dense_run().first, sweep.others.end() - 1, sweep.others.end());
  sweep.line.extent /= factor;
  for (const Operand operand : {input, position}) {
    rest.start[operand] += folded_rows * rest.line.stride[operand];
    sweep.line.stride[operand] *= factor;
  }
  return rest;
}

}  // namespace

std::pair<int, i64> Sweep::dense_run() const {
  int axes = 0;
  i64 length = 1;
  for (int i = others.size() - 1; i >= 0 && others[i].stride[input] == length; --i, ++axes)
    length *= others[i].extent;
  return {axes, length};
}

Plan make_plan(const View& chunk, const Dims& origin, const Dims& whole_shape, const MinMaxOptions& options) {
  const int rank = chunk.rank();
  const Dims& shape = chunk.shape();
  check_chunk(shape, origin, whole_shape);

  const Dims reduced = checked_axes(options.axes, rank);
  const auto is_kept = [&](int axis) { return std::count(reduced.begin(), reduced.end(), axis) == 0; };
  Plan plan{.dtype = chunk.dtype(),
            .nan = options.nan,
            .positions = options.positions,
            .target_strides = Dims::filled(rank, 0),
            .position_strides = Dims::filled(rank, 0)};
  Dims result_axis = shape;
  for (int axis = 0; axis < rank; ++axis) {
    result_axis[axis] = plan.result_shape.size();
    if (is_kept(axis)) plan.result_shape.push_back(shape[axis]);
  }
  const Dims order = result_order(chunk);
  i64 outputs = 1;
  for (int i = 0; i < rank; ++i) {
    const auto slow = static_cast<int>(order[i]);
    const auto fast = static_cast<int>(order[rank - 1 - i]);
    if (is_kept(slow)) plan.result_order.push_back(result_axis[slow]);
    if (is_kept(fast)) plan.target_strides[fast] = std::exchange(outputs, outputs * shape[fast]);
  }
  i64 positions = options.positions ? 1 : 0;
  for (int axis = rank - 1; axis >= 0; --axis) {
    if (is_kept(axis)) continue;
    if (shape[axis] == 0)
      fail("axis {} of shape {} is empty, so it has no minimum or maximum", axis, to_string(shape));
    plan.position_strides[axis] = std::exchange(positions, checked_product(positions, whole_shape[axis]));
    plan.first_position += origin[axis] * plan.position_strides[axis];
  }
  return plan;
}

std::vector<Sweep> plan_sweeps(const View& data, const Plan& plan, i64 row_multiple, i64 least_row) {
  Sweep sweep;
  sweep.start[position] = plan.first_position;
  sweep.others = simplified_axes(data, plan, sweep.start);
  sweep.line = take_line(sweep.others, size_of(data.dtype()));

  const i64 width = sweep.dense_run().second;
  if (width == 1 || sweep.line.stride[input] != width) return {sweep};
  const i64 row_bytes = width * size_of(data.dtype());
  const i64 factor =
      round_up(ceil_div(least_row, row_bytes), row_multiple / std::gcd(row_multiple, row_bytes));
  if (factor == 1 || sweep.line.extent < factor * least_folded_length) return {sweep};
  const Sweep rest = fold(sweep, factor);
  if (rest.line.extent == 0) return {sweep};
  return {sweep, rest};
}

i64 assign_slots(std::vector<Sweep>& sweeps, i64 outputs) {
  i64 used = 0;
  for (Sweep& sweep : sweeps) {
    sweep.start[target] += used * outputs;
    i64 slots = 1;
    for (int i = sweep.others.size() - 1; i >= 0; --i) {
      Axis& axis = sweep.others[i];
      if (is_reduced(axis)) axis.stride[target] = std::exchange(slots, slots * axis.extent) * outputs;
    }
    sweep.line.stride[target] = slots * outputs;
    used += slots * sweep.chunks();
  }
  return used;
}

}  // namespace voxpace::minmax_detail
