#include "ops/flow/streaming.hpp"

#include <algorithm>
#include <atomic>

#include "exec/slabs.hpp"
#include "ops/flow/cpu/tasks.hpp"

namespace voxpace::flow_detail {
namespace {

/// A slab's rows, made twice, against its frames and labels.
constexpr double working_space = 2;

/// A section along y and x, with all the channels.
View pixels_of(const View& image, const Section& section) {
  View part = image;
  for (const int axis : {0, 1})
    part = part.sliced(axis, section.origin[axis], section.origin[axis] + section.shape[axis]);
  return part;
}

/// The part of a slab's core that is inside the margin, from the corner of the padded slab.
Section counted_part(const Slab& slab, const Dims& grid, i64 border) {
  Section counted;
  for (const int axis : {0, 1}) {
    const i64 begin = std::max(slab.core.origin[axis], border);
    const i64 end = std::min(slab.core.origin[axis] + slab.core.shape[axis], grid[axis] - border);
    counted.origin.push_back(begin - slab.padded.origin[axis]);
    counted.shape.push_back(std::max<i64>(end - begin, 0));
  }
  return counted;
}

/// The costs of the segments in the counted part of a slab, on the host.
SegmentCosts costs_of_slab(Job& job, const FramePair& frames, const View& labels, const Section& counted,
                           i64 radius) {
  const PreparedLabels prepared(job, counted.of(labels));
  const Array rows = job.allocate(DType::int32, labels.shape());
  job.fill_bytes(rows, 0xff);  // the halo is in no segment
  job.copy(prepared.rows(job), counted.of(rows));
  const Array costs = job.allocate(cost_dtype(frames.a.dtype()), shape_of_costs(prepared.count(), radius));
  if (!costs_on_gpu(job, frames, rows, 0, costs, 1)) fail_as_overflow(frames.a.dtype());
  return {prepared.ids(), job.to_host(costs)};
}

/// Where `ids` has the id at `index` of `some`.
i64 position_in(const View& ids, const View& some, i64 index) {
  const auto find = [&]<class Id>(Id id) {
    return std::lower_bound(ids.data<const Id>(), ids.data<const Id>() + ids.size(), id) -
           ids.data<const Id>();
  };
  return ids.dtype() == DType::uint64 ? find(some.data<const u64>()[index])
                                      : find(some.data<const i64>()[index]);
}

/// Adds each row of `part` to the row `row_of` it in `totals`. Returns whether every sum fits.
template <class Cost>
bool add_rows(Job& job, const View& part, FunctionRef<i64(i64)> row_of, const View& totals) {
  const i64 area = part.shape()[1] * part.shape()[2];
  std::atomic<bool> fits = true;
  for_each_index(job, part.shape()[0], area, [&](i64 row) {
    const Cost* costs = part.data<Cost>() + row * area;
    Cost* sums = totals.data<Cost>() + row_of(row) * area;
    for (i64 at = 0; at < area; ++at) sums[at] += costs[at];
    if (!all_fit(sums, sums + area)) fits = false;
  });
  return fits;
}

}  // namespace

bool may_stream(const FramePair& frames, const LabelsRef& labels) {
  return frames.a.memory() == Memory::host && frames.b.memory() == Memory::host &&
         (labels.prepared() != nullptr || labels.pixels().memory() == Memory::host);
}

Array ids_on_host(Job& job, const LabelsRef& labels) {
  if (labels.prepared() != nullptr) return Context().to_host(labels.prepared()->ids());
  Job host(job.on_host(), {});
  return PreparedLabels(host, labels).ids();
}

Array costs_in_slabs(Job& job, const FramePair& frames, const LabelsRef& labels, const View& ids,
                     const SegmentCostsOptions& options) {
  check_costs_fit_host(ids.size(), options.radius);
  const DType dtype = frames.a.dtype();
  Array totals = Array::zeros(cost_dtype(dtype), shape_of_costs(ids.size(), options.radius));

  const auto inputs = [&](const Slab& slab) {
    return std::vector{pixels_of(frames.a, slab.padded), pixels_of(frames.b, slab.padded),
                       pixels_of(labels.pixels(), slab.padded)};
  };
  const auto step = [&](const Slab& slab, std::span<const View> arrays) {
    const Section counted = counted_part(slab, labels.shape(), options.border);
    if (counted.shape[0] == 0 || counted.shape[1] == 0) return;
    const SegmentCosts part = costs_of_slab(job, {arrays[0], arrays[1]}, arrays[2], counted, options.radius);
    // The pixels of prepared labels hold rows in place of ids.
    const auto row_of = [&](i64 row) {
      return labels.prepared() != nullptr ? part.ids.data<const i64>()[row] : position_in(ids, part.ids, row);
    };
    const auto add = is_float(dtype) ? add_rows<f64> : add_rows<u64>;
    if (!add(job, part.costs, row_of, totals)) fail_as_overflow(dtype);
  };
  for_each_slab(job,
                {.shape = labels.shape(),
                 .cut_order = memory_order(frames.a.indexed(2, 0)),
                 .halo = {options.radius, options.radius},
                 .working_space = working_space},
                inputs, step);
  return totals;
}

}  // namespace voxpace::flow_detail
