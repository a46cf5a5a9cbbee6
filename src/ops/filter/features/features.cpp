// A call goes: plan.cpp checks the options and designs the taps; the executor finds the device and the
// arrays; and cpu/ or gpu/ runs the fused passes. Wider Gaussians, and what those cannot take, go to
// composed.cpp.

#include "voxpace/features.hpp"

#include <memory>

#include "core/shape.hpp"
#include "exec/separable.hpp"
#include "exec/slabs.hpp"
#include "ops/filter/features/declare.hpp"
#include "ops/filter/features/passes.hpp"

namespace voxpace {
namespace features_detail {
namespace {

void filter_box(Job& job, const FeaturePlan& plan, const exec::FilterBox& box) {
  const View& input = box.inputs.front();
  const bool lacks_real = plan.real == DType::float64 && !job.device().has_float64;
  if (input.dtype() == DType::float64 || (lacks_real && is_float(input.dtype())))
    job.require_float64("taking derivatives in float64");
  if (const auto images = lacks_real ? std::nullopt : images_to_fuse(plan, box, job.on_gpu())) {
    const auto fuse = job.on_gpu() ? fuse_on_gpu : fuse_on_cpu;
    const double share = may_be_nonfinite(plan, input.dtype()) ? 0.9 : 1;
    if (fuse(job, plan, *images, input, box.out, share)) return;
  } else if (!lacks_real && share_coarse_grids(job, plan, box)) {
    return;
  }
  const Progress::Stage rest(job.progress(), 1 - job.progress().done());
  compose_from_gaussians(job, plan, box);
}

/// Where halos would be most of a slab, each derivative streams by itself, and they meet on the host.
void stream(Job& job, const FeaturePlan& plan, const exec::Filter& filter, const exec::FilterBox& box) {
  const View& input = box.inputs.front();
  if (exec::has_cheap_halos(job, filter, input, plan.real) &&
      fits_device([&] { exec::stream_filter(job, filter, box); })) {
    return;
  }
  const Progress::Stage rest(job.progress(), 1 - job.progress().done());
  const Dims order = exec::result_layout(filter, input.shape(), box.order).order;
  const bool works_in_out = box.out.memory() == Memory::host && is_aligned(box.out) &&
                            is_dense_in(box.out, order) && !may_overlap(input, box.out);
  const View results = works_in_out ? box.out : host_array(plan.real, box.out.shape(), order);
  compose_from_gaussians(job, plan, {box.inputs, results, box.order});
  job.copy(results, box.out);
}

}  // namespace

exec::Filter declare_filter(FeaturePlan plan, int array_rank) {
  const auto held = std::make_shared<const FeaturePlan>(std::move(plan));
  const auto body = [held](Job& job, const exec::FilterBox& box) { filter_box(job, *held, box); };
  const int results = result_count(held->feature, held->rank());
  exec::Filter filter{.result = held->real,
                      .reach = std::vector<exec::Reach>(array_rank),
                      .cpu = body,
                      .gpu = body,
                      .scratch_bytes = static_cast<double>(results * size_of(held->real)),
                      .components = results > 1 ? results : 0};
  for (const FilteredAxis& along : held->axes)
    filter.reach[along.axis] = {along.radius, along.mode == BorderMode::wrap};
  filter.stream = [held, with_halos = filter](Job& job, const exec::FilterBox& box) {
    stream(job, *held, with_halos, box);
  };
  return filter;
}

Array run(Feature feature, const Context& context, const View& input, const View* out,
          const FeatureOptions& options) {
  const auto out_dtype = out != nullptr ? std::optional(out->dtype()) : std::nullopt;
  FeaturePlan plan = make_plan(feature, input.dtype(), input.shape(), options, out_dtype);
  return exec::run_filter(context, declare_filter(std::move(plan), input.rank()), {&input, 1}, out);
}

}  // namespace features_detail

using features_detail::Feature;

Array gradient_magnitude(const Context& context, const View& input, const FeatureOptions& options) {
  return features_detail::run(Feature::GRADIENT_MAGNITUDE, context, input, nullptr, options);
}

void gradient_magnitude(const Context& context, const View& input, const View& out,
                        const FeatureOptions& options) {
  features_detail::run(Feature::GRADIENT_MAGNITUDE, context, input, &out, options);
}

Array laplace(const Context& context, const View& input, const FeatureOptions& options) {
  return features_detail::run(Feature::LAPLACE, context, input, nullptr, options);
}

void laplace(const Context& context, const View& input, const View& out, const FeatureOptions& options) {
  features_detail::run(Feature::LAPLACE, context, input, &out, options);
}

Array hessian_eigenvalues(const Context& context, const View& input, const FeatureOptions& options) {
  return features_detail::run(Feature::HESSIAN_EIGENVALUES, context, input, nullptr, options);
}

void hessian_eigenvalues(const Context& context, const View& input, const View& out,
                         const FeatureOptions& options) {
  features_detail::run(Feature::HESSIAN_EIGENVALUES, context, input, &out, options);
}

}  // namespace voxpace
