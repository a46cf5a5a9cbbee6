#include <algorithm>

#include "exec/slabs.hpp"
#include "ops/filter/gaussian/gpu/streaming.hpp"
#include "ops/filter/gaussian/passes.hpp"

namespace voxpace::gaussian_detail {
namespace {

struct Run {
  i64 start, count;
  bool is_reversed = false;
};

/// What stands for a whole line in a window of it.
struct LinePart {
  std::vector<Run> runs;
  /// Where the window starts in it.
  i64 first;
};

LinePart part_for(i64 first, i64 count, const Border& line) {
  if (line.slope == 0) {
    const i64 start = extended(&line, first);
    return {{{start, extended(&line, first + count - 1) + 1 - start}}, first - start};
  }
  if (count >= line.length) return {{{0, line.length}}, first};
  LinePart part{{}, 0};
  for (i64 done = 0; done < count; done += part.runs.back().count) {
    const i64 index = repeated_anywhere(&line, first + done);
    const i64 step = repeated_anywhere(&line, first + done + 1) - index;
    const i64 ahead = step == 1 ? line.length - index : 1;
    const i64 length = std::min(count - done, step == -1 ? index + 1 : ahead);
    part.runs.push_back({step == -1 ? index + 1 - length : index, length, step == -1});
  }
  return part;
}

}  // namespace

void stream_band(Job& job, const GaussianPlan& plan, const Band& band, int axis, BorderMode mode, i64 first,
                 const PassArrays& arrays) {
  const View& from = arrays.from;
  const View& to = arrays.to;
  // Slabs are planned in the periods after which blocks repeat.
  const i64 period = band.up * BAND_ROWS;
  SlabPlan slabs{
      .shape = to.shape(),
      .cut_order = memory_order(from),
      .halo = Dims::filled(to.rank(), 0),
      .working_space = 1 + 2 * static_cast<double>(to.nbytes()) / static_cast<double>(from.nbytes())};
  slabs.shape[axis] = ceil_div(to.shape()[axis], period);
  slabs.halo[axis] = 1;
  const auto part_of = [&](const Section& box) {
    const i64 start = first + band.start_of(box.origin[axis] * band.up);
    return part_for(start, band.window_of(box.shape[axis] * band.up), border_of(mode, from.shape()[axis]));
  };
  const auto with_run = [&](Section box, i64 start, i64 end) {
    box.origin[axis] = start;
    box.shape[axis] = end - start;
    return box;
  };

  const auto runs_of = [&](const Slab& slab) {
    std::vector<View> views;
    for (const Run& run : part_of(slab.core).runs)
      views.push_back(with_run(slab.core, run.start, run.start + run.count).of(from));
    return views;
  };
  const auto step = [&](const Slab& slab, std::span<const View> runs) {
    const LinePart part = part_of(slab.core);
    const auto run_at = [&](std::size_t i) {
      return part.runs[i].is_reversed ? runs[i].flipped(axis) : runs[i];
    };
    View samples = run_at(0);
    if (runs.size() > 1) {
      samples = job.allocate(from.dtype(),
                             with_run(slab.core, 0, band.window_of(slab.core.shape[axis] * band.up)).shape);
      for (i64 i = 0, done = 0; i < std::ssize(runs); done += part.runs[i++].count)
        job.copy(run_at(i), samples.sliced(axis, done, done + part.runs[i].count));
    }
    const i64 start = slab.core.origin[axis] * period;
    const View target =
        with_run(slab.core, start, std::min(start + slab.core.shape[axis] * period, to.shape()[axis])).of(to);
    const Array results = job.allocate(to.dtype(), target.shape());
    const auto runner = gpu_runner(job, plan, from.dtype(), to.dtype());
    runner->run(band_pass(band, axis, mode, part.first,
                          {samples, results, arrays.outside, arrays.checks_samples, 1}));
    if (arrays.checks_samples && runner->flagged_zones() != 0) throw MetNonFinite();
    job.copy(results, target);
  };
  for_each_slab(job, slabs, runs_of, step, arrays.share);
}

}  // namespace voxpace::gaussian_detail
