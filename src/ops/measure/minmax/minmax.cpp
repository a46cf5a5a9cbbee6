#include "voxpace/minmax.hpp"

#include <array>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "exec/reduction.hpp"
#include "ops/measure/minmax/sweep.hpp"

namespace voxpace {
namespace {

using namespace minmax_detail;

constexpr std::array<const char*, 4> field_names{"min", "max", "argmin", "argmax"};

/// The arrays of some extremes, in the order of field_names.
template <class Any>
auto fields(Any& extremes) {
  return std::array{&extremes.min, &extremes.max, &extremes.argmin, &extremes.argmax};
}

std::size_t field_count(const Plan& plan) { return plan.positions ? 4 : 2; }
DType field_type(const Plan& plan, std::size_t field) { return field < 2 ? plan.dtype : DType::int64; }

/// Extremes whose arrays are `make(field, dtype)`.
Extremes make_fields(const Plan& plan, FunctionRef<Array(std::size_t, DType)> make) {
  Extremes made;
  for (std::size_t i = 0; i < field_count(plan); ++i) *fields(made)[i] = make(i, field_type(plan, i));
  return made;
}

Extremes allocate(Job& job, const Plan& plan, const Dims& shape) {
  return make_fields(plan, [&](std::size_t, DType dtype) { return job.allocate(dtype, shape); });
}

std::unique_ptr<Engine> engine_for(Job& job, const Plan& plan) {
  if (plan.dtype == DType::float64) job.require_float64("minmax of float64");
  return job.on_gpu() ? gpu_engine(job, plan) : cpu_engine(job, plan);
}

void merge_slots(Job& job, const Engine& engine, const Plan& plan, Extremes partials, i64 slots,
                 const Extremes& result) {
  const i64 outputs = result.min.size();
  while (slots > 1 && outputs > 0) {
    const i64 fewer = ceil_div(slots, engine.fan_in(slots, outputs));
    Extremes merged = fewer == 1 ? result : allocate(job, plan, {fewer, outputs});
    engine.merge(partials, slots, outputs, merged);
    partials = std::move(merged);
    slots = fewer;
  }
}

Extremes reduce_box(Job& job, const Plan& plan, const exec::ReductionBox& box) {
  const auto engine = engine_for(job, plan);
  Extremes result = make_fields(plan, [&](std::size_t field, DType dtype) {
    return box.outputs.workspace(field, dtype, plan.result_shape, plan.result_order);
  });
  const i64 outputs = result.min.size();
  if (outputs == 0) return result;
  std::vector<Sweep> sweeps = engine->sweeps_for(box.inputs[0]);
  const i64 slots = assign_slots(sweeps, outputs);
  const Extremes partials = slots == 1 ? result : allocate(job, plan, {slots, outputs});
  for (const Sweep& sweep : sweeps) engine->sweep(box.inputs[0], sweep, partials);
  merge_slots(job, *engine, plan, partials, slots, result);
  return result;
}

/// Merges a slab's extremes into those of its lines, on the host.
void merge_slab(Job& job, const Plan& plan, const Extremes& total, Extremes slab, const Section& section) {
  Section lines;
  bool is_first = true;
  for (int axis = 0; axis < section.shape.size(); ++axis) {
    if (plan.keeps(axis)) {
      lines.origin.push_back(section.origin[axis]);
      lines.shape.push_back(section.shape[axis]);
    } else if (section.origin[axis] > 0) {
      is_first = false;
    }
  }
  const Extremes so_far = make_fields(
      plan, [&](std::size_t field, DType) { return Array(lines.of(*fields(total)[field]), nullptr); });
  if (!is_first) {
    slab = make_fields(plan, [&](std::size_t field, DType) { return job.to_host(*fields(slab)[field]); });
    slab = minmax_merge(job.on_host(), so_far, slab, plan.nan);
  }
  for (std::size_t i = 0; i < field_count(plan); ++i) job.copy(*fields(slab)[i], *fields(so_far)[i]);
}

Extremes run(const Context& context, const View& chunk, const Dims& origin, const Dims& whole_shape,
             const MinMaxOptions& options, const ExtremesView* out) {
  const Plan plan = make_plan(chunk, origin, whole_shape, options);
  std::vector<View> outs;
  for (std::size_t i = 0; out != nullptr && i < field_count(plan); ++i) {
    outs.push_back(*fields(*out)[i]);
    check_output(std::string("out.") + field_names[i], outs[i], field_type(plan, i), plan.result_shape);
  }
  const exec::Reduction<Extremes> reduction{
      .partial =
          [&](Job& job, const exec::ReductionBox& box) {
            if (box.is_whole) return reduce_box(job, plan, box);
            return reduce_box(
                job, make_plan(box.inputs[0], box.section.origin_from(origin), whole_shape, options), box);
          },
      .empty =
          [&] {
            return make_fields(plan, [&](std::size_t, DType dtype) {
              return host_array(dtype, plan.result_shape, plan.result_order);
            });
          },
      .merge = [&](Job& job, Extremes& total, Extremes slab,
                   const Section& section) { merge_slab(job, plan, total, std::move(slab), section); }};
  return exec::run_reduction(
      context, reduction, {&chunk, 1}, outs, [&](Job&, const Extremes& total, const exec::Outputs& outputs) {
        return make_fields(
            plan, [&](std::size_t field, DType) { return outputs.deliver(field, *fields(total)[field]); });
      });
}

}  // namespace

Extremes minmax(const Context& context, const View& input, const MinMaxOptions& options) {
  return run(context, input, Dims::filled(input.rank(), 0), input.shape(), options, nullptr);
}

void minmax(const Context& context, const View& input, const ExtremesView& out,
            const MinMaxOptions& options) {
  run(context, input, Dims::filled(input.rank(), 0), input.shape(), options, &out);
}

Extremes minmax_partial(const Context& context, const View& chunk, const Dims& origin,
                        const Dims& whole_shape, const MinMaxOptions& options) {
  return run(context, chunk, origin, whole_shape, options, nullptr);
}

Extremes minmax_merge(const Context& context, const Extremes& a, const Extremes& b, NanPolicy nan) {
  const bool positions = a.argmin.dtype() == DType::int64 || b.argmin.dtype() == DType::int64;
  const Plan plan{a.min.dtype(), nan, positions, a.min.shape()};
  Job job(context, {a.min, b.min});
  const Extremes partials = allocate(job, plan, {2, a.min.size()});
  for (std::size_t i = 0; i < field_count(plan); ++i) {
    for (const int slot : {0, 1}) {
      const Array& array = *fields(slot == 0 ? a : b)[i];
      if (array.dtype() != field_type(plan, i) || array.shape() != plan.result_shape) {
        fail("cannot merge: {} is {} of shape {}, where {} of shape {} was expected", field_names[i],
             name_of(array.dtype()), to_string(array.shape()), name_of(field_type(plan, i)),
             to_string(plan.result_shape));
      }
      job.copy(array, fields(partials)[i]->indexed(0, slot).reshaped(plan.result_shape));
    }
  }
  const Extremes merged = allocate(job, plan, plan.result_shape);
  merge_slots(job, *engine_for(job, plan), plan, partials, 2, merged);
  Extremes result = make_fields(
      plan, [&](std::size_t field, DType) { return job.copy_back(*fields(merged)[field], a.min); });
  job.finish();
  return result;
}

}  // namespace voxpace
