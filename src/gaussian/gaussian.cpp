#include "voxpace/gaussian.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "gaussian/bad_samples.hpp"
#include "gaussian/passes.hpp"

namespace voxpace {
namespace {

using namespace gaussian_detail;

void require_precision(const Job& job, const Plan& plan, DType dtype) {
  if (plan.real != DType::float64) return;
  job.require_float64(fmt::format("gaussian from {} to {}", name_of(dtype), name_of(plan.result)));
}

/// Filters into an aligned array that the job holds.
void filter_into(Job& job, Plan plan, const View& input, const View& out) {
  if (out.size() == 0) return;
  if (plan.filters.empty() && input.dtype() == out.dtype()) {
    job.copy(input, out, 1);
    return;
  }

  // From here on, axes are numbered as they lie in the output's memory.
  Dims numbers = Dims::filled(out.rank(), 0);
  std::iota(numbers.begin(), numbers.end(), 0);
  Dims order;
  for (const Axis& axis : Axes(out.shape(), {out.strides(), numbers}).in_memory_order()) {
    order.push_back(axis.stride[1]);
  }
  for (AxisFilter& each : plan.filters) each.axis = std::ranges::find(order, each.axis) - order.begin();
  const Array data = job.bring(input);
  const View from = data.transposed(order);
  const View to = out.transposed(order);

  const auto engine = job.on_gpu() ? gpu_engine(job, plan.real) : cpu_engine(job, plan.real);
  const bool watches = is_float(input.dtype()) && !plan.filters.empty();
  if (is_ordinary_sample(plan.outside) && run_passes(job, *engine, plan, from, to, watches, 1)) return;
  filter_with_bad_samples(job, *engine, plan, from, to);
}

}  // namespace

Array gaussian(const Context& context, const View& input, const GaussianOptions& options) {
  const Plan plan = make_plan(input.dtype(), input.shape(), options);
  Job job(context, {input});
  require_precision(job, plan, input.dtype());
  Array result = job.allocate(plan.result, input.shape());
  filter_into(job, plan, input, result);
  result = job.deliver(result, input);
  job.finish();
  return result;
}

void gaussian(const Context& context, const View& input, const View& out, const GaussianOptions& options) {
  GaussianOptions typed = options;
  typed.dtype = options.dtype.value_or(out.dtype());
  const Plan plan = make_plan(input.dtype(), input.shape(), typed);
  check_output("out", out, plan.result, input.shape());
  Job job(context, {input, out});
  require_precision(job, plan, input.dtype());
  const Array result =
      job.holds(out) && is_aligned(out) ? Array(out, nullptr) : job.allocate(out.dtype(), out.shape());
  filter_into(job, plan, input, result);
  job.copy(result, out);
  job.finish();
}

Dims gaussian_halo(DType dtype, const Dims& shape, const GaussianOptions& options) {
  Dims halo = Dims::filled(shape.size(), 0);
  for (const auto& [axis, filter] : make_plan(dtype, shape, options).filters) {
    halo[axis] = std::min(std::max(filter.reach, filter.support), shape[axis]);
  }
  return halo;
}

}  // namespace voxpace
