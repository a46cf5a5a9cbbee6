#include <algorithm>

#include "exec/slabs.hpp"
#include "ops/filter/gaussian/filtering.hpp"
#include "ops/filter/gaussian/gpu.hpp"
#include "ops/filter/gaussian/passes.hpp"
#include "ops/filter/gaussian/stages.hpp"

namespace voxpace::gaussian_detail {
namespace {

// A slab's window, result and scratch take about this many float copies of it.
constexpr double working_copies = 3.5;

/// A box of the input, and where it goes in the window of a slab.
struct Piece {
  Section source;
  Dims origin;
};

/// What the device filters for one slab.
struct Window {
  Dims shape;
  std::vector<Piece> pieces;
  /// The results that count: where they are in the window, and where they belong.
  Section core;
  Section target;

  /// Puts `count` samples from `start` on along an axis before or after those that the window has.
  void extend(int axis, i64 start, i64 count, bool is_before) {
    std::vector<Piece> added;
    for (Piece& piece : pieces) {
      Piece& more = added.emplace_back(piece);
      more.source.origin[axis] = start;
      more.source.shape[axis] = count;
      more.origin[axis] = is_before ? 0 : shape[axis];
      if (is_before) piece.origin[axis] += count;
    }
    pieces.insert(pieces.end(), added.begin(), added.end());
    shape[axis] += count;
    if (is_before) core.origin[axis] += count;
  }
};

class HaloStream {
 public:
  HaloStream(const Stage& stage, Cuts cuts)
      : stage_(stage),
        cuts_(cuts),
        unit_(Dims::filled(stage.from.rank(), 1)),
        slabs_{.shape = stage.from.shape(),
               .cut_order = memory_order(stage.from),
               .halo = Dims::filled(stage.from.rank(), 0),
               .working_space = working_copies * size_of(stage.plan.real) / size_of(stage.from.dtype())} {
    for (const AxisFilter& each : stage.plan.filters) {
      const AxisCut cut = cut_of(each, stage.plan.real, cuts);
      unit_[each.axis] = cut.unit;
      slabs_.shape[each.axis] = ceil_div(each.filter.length, cut.unit);
      slabs_.halo[each.axis] = cut.halo;
    }
  }

  void run(Job& job) const {
    const auto inputs = [&](const Slab& slab) {
      std::vector<View> views;
      for (const Piece& piece : window_of(slab).pieces) views.push_back(piece.source.of(stage_.from));
      return views;
    };
    stream_slabs(job.part(stage_.share), slabs_, inputs,
                 [&](const Context& context, const Slab& slab, std::span<const Array> pieces) {
                   filter(context, window_of(slab), pieces);
                 });
  }

 private:
  Section in_samples(Section section) const {
    for (int axis = 0; axis < unit_.size(); ++axis) {
      section.origin[axis] *= unit_[axis];
      section.shape[axis] =
          std::min(section.shape[axis] * unit_[axis], stage_.from.shape()[axis] - section.origin[axis]);
    }
    return section;
  }

  Window window_of(const Slab& in_units) const {
    const Slab slab{in_samples(in_units.core), in_samples(in_units.padded)};
    Window window{
        slab.padded.shape, {{slab.padded, Dims::filled(unit_.size(), 0)}}, slab.core_in_padded(), slab.core};
    // At one end of a line that wraps, a window takes the other end on its far side, and itself wraps to it.
    for (const auto& [axis, filter, layout] : stage_.plan.filters) {
      const bool starts = slab.padded.origin[axis] == 0;
      const bool ends = slab.padded.origin[axis] + slab.padded.shape[axis] == filter.length;
      if (filter.mode != BorderMode::wrap || starts == ends) continue;
      const i64 halo = slabs_.halo[axis] * unit_[axis];
      window.extend(axis, ends ? 0 : filter.length - halo, halo, ends);
    }
    return window;
  }

  void filter(const Context& context, const Window& window, std::span<const Array> pieces) const {
    Job job(context, {pieces[0]});
    Array data = pieces[0];
    if (pieces.size() > 1) {
      data = job.allocate(data.dtype(), window.shape);
      for (std::size_t i = 0; i < pieces.size(); ++i) {
        job.copy(pieces[i], Section{window.pieces[i].origin, pieces[i].shape()}.of(data));
      }
    }
    Plan plan = stage_.plan;
    for (AxisFilter& each : plan.filters) {
      each.filter.length = window.shape[each.axis];
      if (cuts_ == Cuts::anywhere) each.layout.length = each.filter.length;
    }
    const Array result = job.allocate(stage_.to.dtype(), window.shape);
    if (stage_.bad_samples == BadSamples::handle) {
      filter_arranged(job, plan, data, result);
    } else if (!run_passes(job, *gpu_engine(job, plan.real), plan, data, result,
                           stage_.bad_samples == BadSamples::stop, 1)) {
      throw MetBadSamples();
    }
    job.copy(window.core.of(result), window.target.of(stage_.to));
    job.finish();
  }

  const Stage& stage_;
  Cuts cuts_;
  /// Slabs are counted in so many samples along each axis.
  Dims unit_;
  SlabPlan slabs_;
};

}  // namespace

AxisCut cut_of(const AxisFilter& along, DType real, Cuts cuts) {
  const AxisCut whole{along.filter.length, 1};
  if (cuts == Cuts::nowhere) return whole;
  if (cuts == Cuts::anywhere || !along.filter.is_recursive()) return {1, along.filter.halo()};
  const Pieces pieces = pieces_of(along, real);
  if (pieces.halo == 0) return whole;
  return {pieces.length, ceil_div(std::max(along.filter.halo(), pieces.halo + CHUNK), pieces.length)};
}

void stream_with_halos(Job& job, const Stage& stage, Cuts cuts) { HaloStream(stage, cuts).run(job); }

}  // namespace voxpace::gaussian_detail
