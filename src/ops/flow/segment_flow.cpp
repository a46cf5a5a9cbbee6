#include <algorithm>
#include <limits>

#include "core/fail.hpp"
#include "exec/slabs.hpp"
#include "ops/flow/solver/level.hpp"
#include "voxpace/flow.hpp"

namespace voxpace {
namespace {

using namespace flow_detail;

/// The options, with a cell no larger than the frames.
SegmentFlowOptions checked(const FramePair& frames, SegmentFlowOptions options) {
  if (frames.height() * frames.width() > std::numeric_limits<u32>::max()) {
    fail("a and b have {} × {} pixels, but the flow takes at most 2^32 - 1", frames.height(), frames.width());
  }
  if (options.radius) check_radius(*options.radius);
  if (options.cell < 1) fail("cell is {}, but it must be at least 1", options.cell);
  options.cell = std::min(options.cell, std::max(frames.height(), frames.width()));
  return options;
}

i64 count_cells(const FramePair& frames, i64 cell) {
  const i64 cells = ceil_div(frames.height(), cell) * ceil_div(frames.width(), cell);
  if (cells > std::numeric_limits<i32>::max())
    fail("cell {} makes {} cells, but there can be at most 2^31 - 1", cell, cells);
  return cells;
}

/// On the job's device; see `solve`. With no labels, on a grid.
SegmentFlow find_flow(Job& job, const FramePair& frames, const LabelsRef* labels,
                      const SegmentFlowOptions& options, Job* cramped_gpu = nullptr) {
  if (job.on_gpu() && frames.a.dtype() == DType::float64) job.require_float64("the flow of float64 frames");
  if (job.on_gpu()) prepare_kernels(job, frames.a.dtype());
  std::optional<PreparedLabels> prepared;
  if (labels != nullptr) prepared.emplace(job, *labels);
  const i64 segments = prepared ? prepared->count() : count_cells(frames, options.cell);
  check_costs_fit_host(segments, finest_radius(frames, options));
  const Array rows = prepared ? prepared->rows(job) : Array();
  const Array ids = prepared ? ids_beside(job, *prepared, frames.a) : Array();

  std::vector<PlacedLevel> levels = place_levels(job, frames, rows, segments, options);
  load_frames(job, {job.to_device_dense(frames.a), job.to_device_dense(frames.b)}, levels.front());
  solve(job, levels, cramped_gpu);
  const SegmentFlow flow = conclude(job, levels.front(), cramped_gpu);
  return {prepared ? ids : job.copy_back(flow.ids, frames.a), job.copy_back(flow.vectors, frames.a),
          job.copy_back(flow.field, frames.a), job.copy_back(flow.reliable, frames.a)};
}

SegmentFlow run(const Context& context, const View& a, const View& b, const LabelsRef* labels,
                const SegmentFlowOptions& given) {
  const FramePair frames = checked_frames(a, b, given.border);
  const SegmentFlowOptions options = checked(frames, given);
  if (labels != nullptr) check_label_shape(frames, labels->shape());
  std::vector inputs{a, b};
  if (labels != nullptr) inputs.push_back(labels->pixels());

  Job job(context, inputs, {});
  SegmentFlow flow;
  // Any segment may sway any other, so the field cannot be cut into slabs. The host then holds it, and the
  // searches stream. Every device gives the same bits.
  const auto streamed = [&] {
    Job host(job.on_host(1), {});
    flow = find_flow(host, frames, labels, options, &job);
    host.finish();
  };
  whole_or_in_slabs(job, inputs, [&] { flow = find_flow(job, frames, labels, options); }, streamed);
  job.finish();
  return flow;
}

}  // namespace

SegmentFlow segment_flow(const Context& context, const View& a, const View& b, const LabelsRef& labels,
                         const SegmentFlowOptions& options) {
  return run(context, a, b, &labels, options);
}

SegmentFlow segment_flow(const Context& context, const View& a, const View& b,
                         const SegmentFlowOptions& options) {
  return run(context, a, b, nullptr, options);
}

}  // namespace voxpace
