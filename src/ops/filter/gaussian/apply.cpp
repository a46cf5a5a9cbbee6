#include "ops/filter/gaussian/apply.hpp"
#include "ops/filter/gaussian/nonfinite/nonfinite.hpp"
#include "ops/filter/gaussian/passes.hpp"

namespace voxpace::gaussian_detail {

void filter_arranged(Job& job, const Plan& plan, const View& input, const View& out) {
  if (plan.filters.empty() && input.dtype() == out.dtype()) {
    job.copy(input, out, 1);
    return;
  }
  const auto engine = job.on_gpu() ? gpu_engine(job, plan.real) : cpu_engine(job, plan.real);
  const bool watches = is_float(input.dtype()) && !plan.filters.empty();
  if (is_ordinary_sample(plan.outside) && run_passes(job, *engine, plan, input, out, watches, 1)) return;
  filter_with_bad_samples(job, *engine, plan, input, out,
                          [&](const Plan& for_part, const View& part, const View& result, double share) {
                            run_passes(job, *engine, for_part, part, result, false, share);
                          });
}

void filter_into(Job& job, const Plan& plan, const View& input, const View& out) {
  if (!plan.may_not_fit) return filter_arranged(job, plan, input, out);
  const Plan conversion{plan.real, plan.result};
  if (plan.filters.empty() && input.dtype() == plan.real) {
    require_fit(job, input, plan.result);
    return filter_arranged(job, conversion, input, out);
  }
  constexpr double share_of_filters = 0.9;
  const Array results = job.allocate(plan.real, out.shape());
  {
    const Progress::Stage filters(job.progress(), share_of_filters);
    filter_arranged(job, plan, input, results);
  }
  const Progress::Stage rest(job.progress(), 1 - share_of_filters);
  require_fit(job, results, plan.result);
  filter_arranged(job, conversion, results, out);
}

std::vector<exec::Reach> reach_of(const Plan& plan, int rank) {
  std::vector<exec::Reach> reach(rank);
  for (const AxisFilter& each : plan.filters)
    reach[each.axis] = {each.filter.halo(), each.filter.mode == BorderMode::wrap};
  return reach;
}

}  // namespace voxpace::gaussian_detail
