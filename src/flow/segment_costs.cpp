#include "core/fail.hpp"
#include "core/shape.hpp"
#include "flow/costs.hpp"
#include "flow/segments.hpp"
#include "labels/prepared.hpp"
#include "voxpace/flow.hpp"

namespace voxpace {
namespace {

using namespace flow_detail;

constexpr double preparation_share = 0.1;

FramePair checked(const View& a, const View& b, const LabelsRef& labels, const SegmentCostsOptions& options) {
  const FramePair frames = checked_frames(a, b, options.border);
  check_label_shape(frames, labels.shape());
  check_radius(options.radius);
  return frames;
}

Dims shape_of_costs(Job& job, const FramePair& frames, const PreparedLabels& labels, i64 radius) {
  check_costs_fit(job, frames.a.dtype(), labels.count(), radius);
  return {labels.count(), 2 * radius + 1, 2 * radius + 1};
}

void compute(Job& job, const FramePair& frames, const PreparedLabels& labels, i64 border, const View& costs) {
  const Array rows = labels.rows(job, preparation_share);
  const Array a = job.bring(frames.a);
  const Array b = job.bring(frames.b);
  const double share = 1 - 2 * preparation_share;
  const bool fits =
      job.on_gpu() ? costs_on_gpu(job, {a, b}, rows, border, costs, share)
                   : costs_on_cpu(job, {a, b}, Segments(job, rows, labels.count(), frames.channels(), border),
                                  costs, share);
  if (!fits) fail("a cost of these {} frames overflows int64: convert them to float64", name_of(a.dtype()));
}

}  // namespace

SegmentCosts segment_costs(const Context& context, const View& a, const View& b, const LabelsRef& labels,
                           const SegmentCostsOptions& options) {
  const FramePair frames = checked(a, b, labels, options);
  Job job(context, {a, b, labels.pixels()});
  const PreparedLabels prepared(job, labels, preparation_share);
  const Array costs =
      job.allocate(cost_dtype(a.dtype()), shape_of_costs(job, frames, prepared, options.radius));
  compute(job, frames, prepared, options.border, costs);
  SegmentCosts found{job.deliver(own_ids(job, prepared), a), job.deliver(costs, a)};
  job.finish();
  return found;
}

void segment_costs(const Context& context, const View& a, const View& b, const LabelsRef& labels,
                   const View& out, const SegmentCostsOptions& options) {
  const FramePair frames = checked(a, b, labels, options);
  Job job(context, {a, b, labels.pixels(), out});
  const PreparedLabels prepared(job, labels, preparation_share);
  check_output("out", out, cost_dtype(a.dtype()), shape_of_costs(job, frames, prepared, options.radius));
  // An overflow shows only at the end, and must leave `out` as it was.
  const Array costs = may_overflow(a.dtype()) ? job.allocate(out.dtype(), out.shape())
                                              : job.workspace_for(out, {a, b, labels.pixels()});
  compute(job, frames, prepared, options.border, costs);
  job.copy(costs, out);
  job.finish();
}

}  // namespace voxpace
