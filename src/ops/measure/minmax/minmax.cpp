#include "voxpace/minmax.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "exec/slabs.hpp"
#include "ops/measure/minmax/sweep.hpp"

namespace voxpace {
namespace {

using namespace minmax_detail;

/// One of the arrays in a BasicExtremes.
struct Part {
  const char* name;
  Array Extremes::* array;
  View ExtremesView::* view;
  bool is_position;

  DType dtype(const Reduction& reduction) const { return is_position ? DType::int64 : reduction.dtype; }
};

std::span<const Part> parts(const Reduction& reduction) {
  static constexpr std::array all{Part{"min", &Extremes::min, &ExtremesView::min, false},
                                  Part{"max", &Extremes::max, &ExtremesView::max, false},
                                  Part{"argmin", &Extremes::argmin, &ExtremesView::argmin, true},
                                  Part{"argmax", &Extremes::argmax, &ExtremesView::argmax, true}};
  return std::span(all).first(reduction.positions ? 4 : 2);
}

Extremes allocate(Job& job, const Reduction& reduction, const Dims& shape) {
  Extremes arrays;
  for (const Part& part : parts(reduction)) arrays.*part.array = job.allocate(part.dtype(reduction), shape);
  return arrays;
}

Extremes copy_back(Job& job, const Reduction& reduction, Extremes result, const View& input) {
  for (const Part& part : parts(reduction)) result.*part.array = job.copy_back(result.*part.array, input);
  job.finish();
  return result;
}

std::unique_ptr<Engine> engine_for(Job& job, const Reduction& reduction) {
  if (reduction.dtype == DType::float64) job.require_float64("minmax of float64");
  return job.on_gpu() ? gpu_engine(job, reduction) : cpu_engine(job, reduction);
}

void merge_slots(Job& job, const Engine& engine, const Reduction& reduction, Extremes partials, i64 slots,
                 const Extremes& result) {
  const i64 outputs = result.min.size();
  while (slots > 1 && outputs > 0) {
    const i64 fewer = ceil_div(slots, engine.fan_in(slots, outputs));
    Extremes merged = fewer == 1 ? result : allocate(job, reduction, {fewer, outputs});
    engine.merge(partials, slots, outputs, merged);
    partials = std::move(merged);
    slots = fewer;
  }
}

void reduce(Job& job, const View& input, const Reduction& reduction, const Extremes& result) {
  const auto engine = engine_for(job, reduction);
  const i64 outputs = result.min.size();
  if (outputs == 0) return;
  const Array data = job.to_device(input);
  std::vector<Sweep> sweeps = engine->plan(data);
  const i64 slots = assign_slots(sweeps, outputs);
  const Extremes partials = slots == 1 ? result : allocate(job, reduction, {slots, outputs});
  for (const Sweep& sweep : sweeps) engine->sweep(data, sweep, partials);
  merge_slots(job, *engine, reduction, partials, slots, result);
}

Extremes reduce_resident(const Context& context, const View& input, const Reduction& reduction) {
  Job job(context, {input});
  Extremes result = allocate(job, reduction, reduction.result_shape);
  reduce(job, input, reduction, result);
  return copy_back(job, reduction, std::move(result), input);
}

/// Reduces a host array slab by slab, and merges on the host those that share their lines.
Extremes reduce_streamed(const Context& context, const View& chunk, const Dims& origin,
                         const Dims& whole_shape, const MinMaxOptions& options, const View& on_device = {}) {
  const Reduction reduction = plan_reduction(chunk, origin, whole_shape, options);
  const Dims reduced = checked_axes(options.axes, chunk.rank());
  const Context host({.device = "cpu", .threads = context.options().threads});
  Extremes result;
  for (const Part& part : parts(reduction))
    result.*part.array = Array(part.dtype(reduction), reduction.result_shape);

  const auto step = [&](const Context& device, const Slab& slab, std::span<const Array> inputs) {
    Dims slab_origin = origin;
    Section lines;
    bool is_first = true;
    for (int axis = 0; axis < chunk.rank(); ++axis) {
      slab_origin[axis] += slab.core.origin[axis];
      if (std::count(reduced.begin(), reduced.end(), axis) > 0) {
        is_first = is_first && slab.core.origin[axis] == 0;
      } else {
        lines.origin.push_back(slab.core.origin[axis]);
        lines.shape.push_back(slab.core.shape[axis]);
      }
    }
    Extremes found =
        reduce_resident(device, inputs[0], plan_reduction(inputs[0], slab_origin, whole_shape, options));
    Extremes so_far;
    for (const Part& part : parts(reduction)) {
      found.*part.array = device.to_host(found.*part.array);
      so_far.*part.array = (result.*part.array).sharing(lines.of(result.*part.array));
    }
    if (!is_first) found = minmax_merge(host, so_far, found, options.nan);
    for (const Part& part : parts(reduction)) host.copy(found.*part.array, so_far.*part.array);
  };
  stream_slabs(
      context, {.shape = chunk.shape(), .cut_order = memory_order(chunk)},
      [&](const Slab& slab) { return std::vector{slab.core.of(chunk)}; }, step, on_device);
  return result;
}

}  // namespace

Extremes minmax_partial(const Context& context, const View& chunk, const Dims& origin,
                        const Dims& whole_shape, const MinMaxOptions& options) {
  const Reduction reduction = plan_reduction(chunk, origin, whole_shape, options);
  return resident_or_streamed(
      context, chunk.memory() == Memory::host,
      [&](const Context& attempt) { return reduce_resident(attempt, chunk, reduction); },
      [&](const Context& attempt) { return reduce_streamed(attempt, chunk, origin, whole_shape, options); });
}

Extremes minmax(const Context& context, const View& input, const MinMaxOptions& options) {
  return minmax_partial(context, input, Dims::filled(input.rank(), 0), input.shape(), options);
}

void minmax(const Context& context, const View& input, const ExtremesView& out,
            const MinMaxOptions& options) {
  const Reduction reduction = plan_reduction(input, Dims::filled(input.rank(), 0), input.shape(), options);
  for (const Part& part : parts(reduction)) {
    check_output(std::string("out.") + part.name, out.*part.view, part.dtype(reduction),
                 reduction.result_shape);
  }
  const auto resident = [&](const Context& attempt) {
    Job job(attempt, {input, out.min, out.max, out.argmin, out.argmax});
    Extremes result;
    for (const Part& part : parts(reduction)) result.*part.array = job.workspace_for(out.*part.view, {input});
    reduce(job, input, reduction, result);
    for (const Part& part : parts(reduction)) job.copy(result.*part.array, out.*part.view);
    job.finish();
  };
  resident_or_streamed(context, input.memory() == Memory::host, resident, [&](const Context& attempt) {
    const Extremes found =
        reduce_streamed(attempt, input, Dims::filled(input.rank(), 0), input.shape(), options, out.min);
    for (const Part& part : parts(reduction)) attempt.copy(found.*part.array, out.*part.view);
  });
}

Extremes minmax_merge(const Context& context, const Extremes& a, const Extremes& b, NanPolicy nan) {
  const bool positions = a.argmin.dtype() == DType::int64 || b.argmin.dtype() == DType::int64;
  const Reduction reduction{a.min.dtype(), nan, positions, a.min.shape(), {}, {}};
  const std::array sides{&a, &b};
  for (const Part& part : parts(reduction)) {
    for (const Extremes* side : sides) {
      const Array& array = side->*part.array;
      if (array.dtype() == part.dtype(reduction) && array.shape() == reduction.result_shape) continue;
      fail("cannot merge: {} is {} of shape {}, where {} of shape {} was expected", part.name,
           name_of(array.dtype()), to_string(array.shape()), name_of(part.dtype(reduction)),
           to_string(reduction.result_shape));
    }
  }

  Job job(context, {a.min, b.min});
  const Extremes partials = allocate(job, reduction, {2, a.min.size()});
  for (const Part& part : parts(reduction)) {
    for (const int slot : {0, 1}) {
      job.copy(sides[slot]->*part.array,
               (partials.*part.array).indexed(0, slot).reshaped(reduction.result_shape));
    }
  }
  Extremes result = allocate(job, reduction, reduction.result_shape);
  merge_slots(job, *engine_for(job, reduction), reduction, partials, 2, result);
  return copy_back(job, reduction, std::move(result), a.min);
}

}  // namespace voxpace
