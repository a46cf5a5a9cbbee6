#include "core/shape.hpp"
#include "exec/slabs.hpp"
#include "ops/flow/costs.hpp"
#include "ops/flow/segments.hpp"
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

/// A host copy, as a caller must not be able to change prepared labels through a result.
Array own_ids(Job& job, const PreparedLabels& labels) {
  Array ids(labels.ids().dtype(), labels.ids().shape());
  job.copy(labels.ids(), ids);
  return ids;
}

}  // namespace

SegmentCosts segment_costs(const Context& context, const View& a, const View& b, const LabelsRef& labels,
                           const SegmentCostsOptions& options) {
  const FramePair frames = checked(a, b, labels, options);
  const auto resident = [&](const Context& attempt) {
    Job job(attempt, {a, b, labels.pixels()});
    const PreparedLabels prepared(job, labels, preparation_share(job));
    check_costs_fit(job, frames, labels, prepared.count(), options.radius);
    const Array costs = job.allocate(cost_dtype(a.dtype()), shape_of_costs(prepared.count(), options.radius));
    compute(job, frames, prepared, options.border, costs);
    SegmentCosts found{job.copy_back(own_ids(job, prepared), a), job.copy_back(costs, a)};
    job.finish();
    return found;
  };
  return resident_or_streamed(context, may_stream(frames, labels), resident, [&](const Context& attempt) {
    const Array ids = ids_on_host(attempt, labels);
    return SegmentCosts{ids, costs_in_slabs(attempt, frames, labels, ids, options, labels.pixels())};
  });
}

void segment_costs(const Context& context, const View& a, const View& b, const LabelsRef& labels,
                   const View& out, const SegmentCostsOptions& options) {
  const FramePair frames = checked(a, b, labels, options);
  const auto check_out = [&](i64 segments) {
    check_output("out", out, cost_dtype(a.dtype()), shape_of_costs(segments, options.radius));
  };
  const auto resident = [&](const Context& attempt) {
    Job job(attempt, {a, b, labels.pixels(), out});
    const PreparedLabels prepared(job, labels, preparation_share(job));
    check_costs_fit(job, frames, labels, prepared.count(), options.radius);
    check_out(prepared.count());
    // An overflow shows only at the end, and must leave `out` as it was.
    const Array costs = may_overflow(a.dtype()) ? job.allocate(out.dtype(), out.shape())
                                                : job.workspace_for(out, {a, b, labels.pixels()});
    compute(job, frames, prepared, options.border, costs);
    job.copy(costs, out);
    job.finish();
  };
  resident_or_streamed(context, may_stream(frames, labels), resident, [&](const Context& attempt) {
    const Array ids = ids_on_host(attempt, labels);
    check_out(ids.size());
    const View& on_device = labels.pixels().memory() == Memory::host ? out : labels.pixels();
    attempt.copy(costs_in_slabs(attempt, frames, labels, ids, options, on_device), out);
  });
}

}  // namespace voxpace
