#include <array>

#include "core/shape.hpp"
#include "exec/outputs.hpp"
#include "exec/slabs.hpp"
#include "ops/flow/costs.hpp"
#include "ops/flow/cpu/segments.hpp"
#include "ops/flow/streaming.hpp"
#include "ops/measure/labels/ids/prepared_labels.hpp"
#include "voxpace/flow.hpp"

namespace voxpace {
namespace {

using namespace flow_detail;

/// For each of its two steps. A GPU reports nothing until it has its memory, as it may yet have to stream.
double preparation_share(const Job& job) { return job.on_gpu() ? 0 : 0.1; }

FramePair checked(const View& a, const View& b, const LabelsRef& labels, const SegmentCostsOptions& options) {
  const FramePair frames = checked_frames(a, b, options.border);
  check_label_shape(frames, labels.shape());
  check_radius(options.radius);
  return frames;
}

void check_costs_fit(Job& job, const FramePair& frames, const LabelsRef& labels, i64 segments, i64 radius) {
  check_costs_fit_host(segments, radius);
  if (job.on_gpu() && !may_stream(frames, labels))
    check_costs_fit_device(job, frames.a.dtype(), segments, radius);
}

void compute(Job& job, const FramePair& frames, const PreparedLabels& labels, i64 border, const View& costs) {
  const Array rows = labels.rows(job, preparation_share(job));
  const Array a = job.to_device(frames.a);
  const Array b = job.to_device(frames.b);
  const double share = 1 - 2 * preparation_share(job);
  const bool fits =
      job.on_gpu() ? costs_on_gpu(job, {a, b}, rows, border, costs, share)
                   : costs_on_cpu(job, {a, b}, Segments(job, rows, labels.count(), frames.channels(), border),
                                  costs, share);
  if (!fits) fail_as_overflow(a.dtype());
}

SegmentCosts run(const Context& context, const View& a, const View& b, const LabelsRef& labels,
                 const SegmentCostsOptions& options, std::span<const View> outs) {
  const FramePair frames = checked(a, b, labels, options);
  const std::array inputs{a, b, labels.pixels()};
  Job job(context, inputs, outs);
  const exec::Outputs outputs(job, inputs, outs);
  const DType dtype = cost_dtype(a.dtype());
  const auto checked_shape = [&](i64 segments) {
    const Dims shape = shape_of_costs(segments, options.radius);
    for (const View& out : outs) check_output("out", out, dtype, shape);
    return shape;
  };

  SegmentCosts found;
  const auto whole = [&] {
    const PreparedLabels prepared(job, labels, preparation_share(job));
    check_costs_fit(job, frames, labels, prepared.count(), options.radius);
    const Dims shape = checked_shape(prepared.count());
    // An overflow shows only at the end, and must leave `out` as it was.
    const Array costs =
        may_overflow(a.dtype()) ? job.allocate(dtype, shape) : outputs.workspace(0, dtype, shape, {0, 1, 2});
    compute(job, frames, prepared, options.border, costs);
    if (outs.empty()) found.ids = ids_beside(job, prepared, a);
    found.costs = outputs.deliver(0, costs);
  };
  const auto in_slabs = [&] {
    found.ids = ids_on_host(job, labels);
    checked_shape(found.ids.size());
    found.costs = outputs.deliver(0, costs_in_slabs(job, frames, labels, found.ids, options));
  };
  may_stream(frames, labels) ? whole_or_in_slabs(job, inputs, whole, in_slabs) : whole();
  job.finish();
  return found;
}

}  // namespace

SegmentCosts segment_costs(const Context& context, const View& a, const View& b, const LabelsRef& labels,
                           const SegmentCostsOptions& options) {
  return run(context, a, b, labels, options, {});
}

void segment_costs(const Context& context, const View& a, const View& b, const LabelsRef& labels,
                   const View& out, const SegmentCostsOptions& options) {
  run(context, a, b, labels, options, {&out, 1});
}

}  // namespace voxpace
