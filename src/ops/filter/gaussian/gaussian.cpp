#include "voxpace/gaussian.hpp"

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "exec/slabs.hpp"
#include "ops/filter/gaussian/filtering.hpp"

namespace voxpace {
namespace {

using namespace gaussian_detail;

void require_precision(const Job& job, const Plan& plan, DType dtype) {
  if (plan.real != DType::float64) return;
  job.require_float64(fmt::format("gaussian from {} to {}", name_of(dtype), name_of(plan.result)));
}

/// Whether a call has a device to stream its input to.
bool may_stream(const Context& context, const View& input, const View& out) {
  return input.memory() == Memory::host && (out.memory() != Memory::host || context.device().id != "cpu");
}

}  // namespace

Array gaussian(const Context& context, const View& input, const GaussianOptions& options) {
  const Plan plan = make_plan(input.dtype(), input.shape(), options);
  const auto resident = [&](const Context& attempt) {
    Job job(attempt, {input});
    require_precision(job, plan, input.dtype());
    Array result = job.allocate(plan.result, input.shape());
    filter_into(job, plan, input, result);
    result = job.copy_back(result, input);
    job.finish();
    return result;
  };
  return resident_or_streamed(context, may_stream(context, input, input), resident,
                              [&](const Context& attempt) {
                                Array result(plan.result, input.shape());
                                filter_streamed(attempt, plan, input, result);
                                return result;
                              });
}

void gaussian(const Context& context, const View& input, const View& out, const GaussianOptions& options) {
  GaussianOptions typed = options;
  typed.dtype = options.dtype.value_or(out.dtype());
  const Plan plan = make_plan(input.dtype(), input.shape(), typed);
  check_output("out", out, plan.result, input.shape());
  const auto resident = [&](const Context& attempt) {
    Job job(attempt, {input, out});
    require_precision(job, plan, input.dtype());
    const Array result =
        job.holds(out) && is_aligned(out) ? Array(out, nullptr) : job.allocate(out.dtype(), out.shape());
    filter_into(job, plan, input, result);
    job.copy(result, out);
    job.finish();
  };
  resident_or_streamed(context, may_stream(context, input, out), resident,
                       [&](const Context& attempt) { filter_streamed(attempt, plan, input, out); });
}

Dims gaussian_halo(DType dtype, const Dims& shape, const GaussianOptions& options) {
  Dims halo = Dims::filled(shape.size(), 0);
  for (const AxisFilter& each : make_plan(dtype, shape, options).filters)
    halo[each.axis] = each.filter.halo();
  return halo;
}

}  // namespace voxpace
