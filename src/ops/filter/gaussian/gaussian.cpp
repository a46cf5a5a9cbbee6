// A call goes: plan.cpp checks the options and designs a filter for each axis; the executor finds the device
// and the arrays; apply.cpp looks after non-finite samples and the result's type; passes.cpp orders the
// passes; and cpu/ or gpu/ runs each. An array that does not fit its device goes through gpu/streaming.cpp.

#include "voxpace/gaussian.hpp"

#include "core/fail.hpp"
#include "ops/filter/gaussian/apply.hpp"
#include "ops/filter/gaussian/gpu/streaming.hpp"
#include "ops/filter/gaussian/passes.hpp"

namespace voxpace {
namespace {

using namespace gaussian_detail;

/// A body for the executor, from a function of arrays whose axes run from the slowest to the fastest.
exec::Filter::Body in_memory_order(const GaussianPlan& plan,
                                   void (*apply)(Job&, const GaussianPlan&, const View&, const View&)) {
  return [&plan, apply](Job& job, const exec::FilterBox& box) {
    const View& input = box.inputs.front();
    if (plan.real == DType::float64) {
      job.require_float64(
          fmt::format("gaussian from {} to {}", name_of(input.dtype()), name_of(plan.result)));
    }
    apply(job, arranged(plan, input.shape(), box.order), input.transposed(box.order),
          box.out.transposed(box.order));
  };
}

Array run(const Context& context, const View& input, const View* out, const GaussianOptions& options) {
  const GaussianPlan plan = make_plan(input.dtype(), input.shape(), options);
  const exec::Filter filter{.result = plan.result,
                            .reach = reach_of(plan, input.rank()),
                            .cpu = in_memory_order(plan, filter_into),
                            .gpu = in_memory_order(plan, filter_into),
                            .takes_any_layout = true,
                            .stream = in_memory_order(plan, filter_streamed)};
  return exec::run_filter(context, filter, {&input, 1}, out);
}

}  // namespace

Array gaussian(const Context& context, const View& input, const GaussianOptions& options) {
  return run(context, input, nullptr, options);
}

void gaussian(const Context& context, const View& input, const View& out, const GaussianOptions& options) {
  GaussianOptions typed = options;
  typed.dtype = options.dtype.value_or(out.dtype());
  run(context, input, &out, typed);
}

Dims gaussian_halo(DType dtype, const Dims& shape, const GaussianOptions& options) {
  Dims halo;
  for (const exec::Reach& reach : reach_of(make_plan(dtype, shape, options), shape.size()))
    halo.push_back(reach.halo);
  return halo;
}

}  // namespace voxpace
