#include "ops/filter/gaussian/apply.hpp"
#include "ops/filter/gaussian/nonfinite/checks.hpp"
#include "ops/filter/gaussian/nonfinite/nonfinite.hpp"
#include "ops/filter/gaussian/passes.hpp"

namespace voxpace::gaussian_detail {

void filter_arranged(Job& job, const GaussianPlan& plan, const View& input, const View& out) {
  if (plan.filters.empty() && input.dtype() == out.dtype()) {
    job.copy(input, out, 1);
    return;
  }
  const auto runner = job.on_gpu() ? gpu_runner(job, plan.real) : cpu_runner(job, plan.real);
  const bool checks_samples = is_float(input.dtype()) && !plan.filters.empty();
  if (is_ordinary_sample(plan.outside) && run_passes(job, *runner, plan, input, out, checks_samples, 1))
    return;
  filter_with_nonfinite(
      job, *runner, plan, input, out,
      [&](const GaussianPlan& for_layer, const View& part, const View& result, double share) {
        run_passes(job, *runner, for_layer, part, result, false, share);
      });
}

void filter_into(Job& job, const GaussianPlan& plan, const View& input, const View& out) {
  if (!plan.may_not_fit) {
    filter_arranged(job, plan, input, out);
    return;
  }
  const GaussianPlan conversion{plan.real, plan.result};
  if (plan.filters.empty() && input.dtype() == plan.real) {
    require_fit(job, input, plan.result);
    filter_arranged(job, conversion, input, out);
    return;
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

std::vector<exec::Reach> reach_of(const GaussianPlan& plan, int rank) {
  std::vector<exec::Reach> reach(rank);
  for (const AxisFilter& each : plan.filters)
    reach[each.axis] = {each.filter.halo(), each.filter.mode == BorderMode::wrap};
  return reach;
}

}  // namespace voxpace::gaussian_detail
