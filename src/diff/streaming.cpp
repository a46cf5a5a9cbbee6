#include "diff/streaming.hpp"

#include <numeric>
#include <utility>
#include <vector>

#include "core/shape.hpp"
#include "diff/engine.hpp"
#include "diff/positions.hpp"
#include "job/slabs.hpp"

namespace voxpace::diff_detail {
namespace {

// If every voxel changed, a slab's patch holds both inputs again. Its masks and positions come on top.
constexpr double working_space = 1.2;

/// Takes a job for one slab, that slab of each array on the device, and the position of its first voxel.
using SlabStep = FunctionRef<void(Job&, const View&, const View&, i64)>;

/// Each slab is the run of positions in C order that follows the one before.
void for_each_slab(Job& job, const View& before, const View& after, double share, SlabStep step) {
  const auto to_upload = [&](const Slab& slab) {
    std::vector<View> views;
    for (const View* array : {&before, &after}) {
      if (!job.holds(*array)) views.push_back(slab.core.of(*array));
    }
    return views;
  };
  const Dims strides = dense_strides(after.shape());
  stream_slabs(job.part(share),
               {.shape = after.shape(), .cut_order = c_order(after.rank()), .working_space = working_space},
               to_upload, [&](const Context& context, const Slab& slab, std::span<const Array> uploaded) {
                 const View was = job.holds(before) ? slab.core.of(before) : View(uploaded.front());
                 const View is = job.holds(after) ? slab.core.of(after) : View(uploaded.back());
                 Job slab_job(context, {});
                 step(slab_job, was, is,
                      std::inner_product(strides.begin(), strides.end(), slab.core.origin.begin(), i64{0}));
                 slab_job.finish();
               });
}

/// Marks the changes of a host patch whose positions count from `first`.
void mark_changes(const PatchData& patch, i64 first, TileMarker& marker) {
  const DirtyTile* tiles = patch.dirty_tiles().data<DirtyTile>();
  const u32* words = patch.words().data<u32>();
  TileOffsets buffer{};
  for (const DirtyTile* tile = tiles; tile != tiles + patch.totals.dirty_tiles; ++tile) {
    const i64 origin = first + tile->index * TILE_VOXELS;
    const auto offsets = read_offsets(tile, words, buffer);
    for (std::size_t start = 0, end = 1; start < offsets.size(); start = end++) {
      while (end < offsets.size() && offsets[end] == offsets[end - 1] + 1) ++end;
      marker.mark(origin + offsets[start], origin + offsets[end - 1] + 1);
    }
  }
}

}  // namespace

bool may_stream(const Context& context, const View& before, const View& after) {
  return context.options().device != "cpu" &&
         (before.memory() == Memory::host || after.memory() == Memory::host);
}

PatchData stream_patch(Job& job, const View& before, const View& after, const Region& region, double share) {
  // Slabs do not end where tiles do, so their positions are tiled afresh.
  TileMarker marker;
  std::vector<PatchData> pieces;
  for_each_slab(job, region.of(before), region.of(after), share,
                [&](Job& slab_job, const View& was, const View& is, i64 first) {
                  const Region whole{
                      is.shape(), {Dims::filled(is.rank(), 0), is.shape()}, c_order(is.rank())};
                  PatchData piece = make_patch(slab_job, was, is, whole, 1);
                  if (piece.totals.changes == 0) return;
                  piece.storage = slab_job.fetch(piece.storage);
                  mark_changes(pieces.emplace_back(std::move(piece)), first, marker);
                });

  PatchData patch{after.dtype(), region};
  if (pieces.empty()) return patch;
  std::move(marker).finish().start_patch(patch);
  i64 done = 0;
  for (PatchData& piece : pieces) {
    const i64 end = done + piece.totals.changes;
    for (const Side side : {Side::old_values, Side::new_values}) {
      job.copy(piece.typed_values(side), patch.typed_values(side).sliced(0, done, end));
    }
    piece.storage = {};
    done = end;
  }
  return patch;
}

i64 stream_mismatches(Job& job, const View& array, const PatchData& patch, Side side, double share) {
  i64 mismatches = 0;
  for_each_slab(job, cpu::gather_values(job, array, patch, share / 2), patch.typed_values(side), share / 2,
                [&](Job& slab_job, const View& found, const View& expected, i64) {
                  mismatches += compare(slab_job, found, expected, 1)->totals().changes;
                });
  return mismatches;
}

}  // namespace voxpace::diff_detail
