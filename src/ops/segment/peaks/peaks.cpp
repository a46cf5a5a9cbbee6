// A call goes: plan.cpp checks the options; cpu/ or gpu/ finds the best sample of each cell and checks its
// window (see search.h); and mark.cpp lists the winners in C order.
//
// Slabs need no halos. Each finds its own peaks, and the host checks those whose windows leave their slab.

#include "voxpace/peaks.hpp"

#include "core/broadcast_mask.hpp"
#include "core/shape.hpp"
#include "exec/reduction.hpp"
#include "ops/segment/peaks/mark.hpp"

namespace voxpace {
namespace {

using namespace peaks_detail;

struct Found {
  /// The coordinates of the peaks of one box or, after the slabs, of the whole array.
  Array rows;
  /// Those of the slabs so far.
  LocalPeaks local = {};
};

Found find_in_box(Job& job, PeakPlan plan, const exec::ReductionBox& box) {
  const View& values = box.inputs.front();
  if (values.size() == 0) return {job.allocate(DType::int64, {0, values.rank()})};
  plan.has_floors = plan.has_floors && box.is_whole;
  const Array rows = list_marks(job, mark_peaks(job, plan, box.inputs, 0.9), values.shape(), 0.1);
  return {box.is_whole ? rows : job.to_host(rows)};
}

void add_slab(LocalPeaks& peaks, const View& rows, const Section& slab, const PeakPlan& plan,
              const Dims& shape) {
  const i64* coordinate = rows.data<i64>();
  for (i64 row = 0; row < rows.shape()[0]; ++row) {
    i64 place = 0;
    bool is_cut = false;
    for (int axis = 0; axis < shape.size(); ++axis, ++coordinate) {
      const i64 start = slab.origin[axis];
      place = place * shape[axis] + start + *coordinate;
      is_cut =
          is_cut || (start > 0 && *coordinate < plan.radius[axis]) ||
          (start + slab.shape[axis] < shape[axis] && *coordinate + plan.radius[axis] >= slab.shape[axis]);
    }
    (is_cut ? peaks.cut_windows : peaks.whole_windows).push_back(place);
  }
}

Array join_slabs(const Context& cpu, const LocalPeaks& peaks, const PeakPlan& plan,
                 std::span<const View> inputs) {
  const View& values = inputs.front();
  Job job(cpu, inputs, {});
  const std::vector<i64> places = confirm_on_cpu(job, SearchedArray(job, plan, inputs), peaks, 0.9);
  Array rows = list_marks(job, mark_places(job, places, values.size()), values.shape(), 0.1);
  job.finish();
  return rows;
}

}  // namespace

Array peaks(const Context& context, const View& input, const PeakOptions& options) {
  constexpr double share_on_host = 0.1;
  const PeakPlan plan = make_plan(input.dtype(), input.shape(), options);
  std::vector inputs{input};
  if (options.mask) inputs.push_back(broadcast_mask(*options.mask, input.shape()));

  const exec::Reduction<Found> reduction{
      .partial = [&](Job& job, const exec::ReductionBox& box) { return find_in_box(job, plan, box); },
      .merge = [&](Job&, Found& total, const Found& part,
                   const Section& slab) { add_slab(total.local, part.rows, slab, plan, input.shape()); },
      .after_slabs =
          [&](Job& job, Found& total) {
            total.rows = join_slabs(job.on_host(share_on_host), total.local, plan, inputs);
          },
      .share_after_slabs = share_on_host};
  return exec::run_reduction(
      context, reduction, inputs, {},
      [](Job&, const Found& found, const exec::Outputs& outputs) { return outputs.deliver(0, found.rows); });
}

}  // namespace voxpace
