#include <algorithm>

#include "gaussian/bad_samples.hpp"
#include "gaussian/filtering.hpp"
#include "gaussian/passes.hpp"
#include "job/slabs.hpp"

namespace voxpace::gaussian_detail {

void filter_into(Job& job, Plan plan, const View& input, const View& out) {
  if (out.size() == 0) return;
  if (plan.filters.empty() && input.dtype() == out.dtype()) {
    job.copy(input, out, 1);
    return;
  }

  // From here on, axes are numbered as they lie in the output's memory.
  const Dims order = memory_order(out);
  for (AxisFilter& each : plan.filters) each.axis = std::ranges::find(order, each.axis) - order.begin();
  const Array data = job.bring(input);
  const View from = data.transposed(order);
  const View to = out.transposed(order);

  const auto engine = job.on_gpu() ? gpu_engine(job, plan.real) : cpu_engine(job, plan.real);
  const bool watches = is_float(input.dtype()) && !plan.filters.empty();
  if (is_ordinary_sample(plan.outside) && run_passes(job, *engine, plan, from, to, watches, 1)) return;
  filter_with_bad_samples(job, *engine, plan, from, to);
}

}  // namespace voxpace::gaussian_detail
