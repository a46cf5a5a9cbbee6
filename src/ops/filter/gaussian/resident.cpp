#include <utility>

#include "core/shape.hpp"
#include "ops/filter/gaussian/bad_samples.hpp"
#include "ops/filter/gaussian/filtering.hpp"
#include "ops/filter/gaussian/passes.hpp"

namespace voxpace::gaussian_detail {

void filter_arranged(Job& job, const Plan& plan, const View& input, const View& out) {
  if (plan.filters.empty() && input.dtype() == out.dtype()) {
    job.copy(input, out, 1);
    return;
  }
  const Array data = job.to_device(input);
  const auto engine = job.on_gpu() ? gpu_engine(job, plan.real) : cpu_engine(job, plan.real);
  const bool watches = is_float(input.dtype()) && !plan.filters.empty();
  if (is_ordinary_sample(plan.outside) && run_passes(job, *engine, plan, data, out, watches, 1)) return;
  filter_with_bad_samples(job, *engine, plan, data, out,
                          [&](const Plan& for_part, const View& part, const View& result, double share) {
                            run_passes(job, *engine, for_part, part, result, false, share);
                          });
}

void convert_checked(Job& job, const View& results, const View& out) {
  require_fit(job, results, out.dtype());
  const auto engine = job.on_gpu() ? gpu_engine(job, results.dtype()) : cpu_engine(job, results.dtype());
  run_passes(job, *engine, {results.dtype(), out.dtype()}, results, out, false, 0);
}

void filter_into(Job& job, Plan plan, const View& input, const View& out) {
  if (out.size() == 0) return;
  const Dims order = memory_order(out);
  plan = arranged(std::move(plan), out.shape(), order);
  const View target = out.transposed(order);
  if (!plan.may_not_fit) return filter_arranged(job, plan, input.transposed(order), target);
  const Array results = job.allocate(plan.real, target.shape());
  filter_arranged(job, plan, input.transposed(order), results);
  convert_checked(job, results, target);
}

}  // namespace voxpace::gaussian_detail
