#include "ops/diff/streaming.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "core/shape.hpp"
#include "exec/slabs.hpp"
#include "ops/diff/dispatch.hpp"
#include "ops/diff/positions.hpp"

namespace voxpace::diff_detail {
namespace {

// If every voxel changed, a slab's patch holds both inputs again. Its masks and positions come on top.
constexpr double working_space = 1.2;
constexpr double share_of_joining = 0.05;
constexpr i64 voxels_per_task = i64{256} * TILE_VOXELS;

/// Calls `step(before, after, first)` with a slab of each array on the device, and the position of its first
/// voxel. Each slab is the run of positions in C order that follows the one before.
void for_each_slab_pair(Job& job, const View& before, const View& after, double share,
                        FunctionRef<void(const View&, const View&, i64)> step) {
  const Dims strides = dense_strides(after.shape());
  for_each_slab(
      job, {.shape = after.shape(), .cut_order = c_order(after.rank()), .working_space = working_space},
      [&](const Slab& slab) { return std::vector{slab.core.of(before), slab.core.of(after)}; },
      [&](const Slab& slab, std::span<const View> pair) {
        step(pair[0], pair[1],
             std::inner_product(strides.begin(), strides.end(), slab.core.origin.begin(), i64{0}));
      },
      share);
}

/// The host patch of a slab that covers the positions from `start` to `end`.
struct SlabPatch {
  i64 start;
  i64 end;
  PatchData patch;
};

/// Marks those changes of a slab whose positions are from `start` to `end`.
void mark_changes(const SlabPatch& slab, i64 start, i64 end, TileMarker& marker) {
  const std::span tiles(slab.patch.dirty_tiles().data<DirtyTile>(),
                        static_cast<std::size_t>(slab.patch.totals.dirty_tiles));
  const u32* words = slab.patch.words().data<u32>();
  const auto origin_of = [&](const DirtyTile& tile) { return slab.start + tile.index * TILE_VOXELS; };
  TileOffsets buffer;
  for (auto tile = std::ranges::upper_bound(tiles, start - TILE_VOXELS, {}, origin_of);
       tile != tiles.end() && origin_of(*tile) < end; ++tile) {
    const i64 origin = origin_of(*tile);
    const auto offsets = read_offsets(&*tile, words, buffer);
    for (std::size_t first = 0, last = 0; first < offsets.size(); first = ++last) {
      while (last + 1 < offsets.size() && offsets[last + 1] == offsets[last] + 1) ++last;
      marker.mark(std::max(origin + offsets[first], start), std::min(origin + offsets[last] + 1, end));
    }
  }
}

/// Gives a patch the positions of all the slabs, and room for its values. Slabs need not end where tiles do,
/// so each task tiles a stretch of positions afresh.
void join_positions(Job& job, std::span<const SlabPatch> slabs, PatchData& patch, double share) {
  std::vector<TileList> lists(static_cast<std::size_t>(ceil_div(slabs.back().end, voxels_per_task)));
  job.parallel_for(std::ssize(lists), share, [&](i64 task, int) {
    const i64 start = task * voxels_per_task;
    const i64 end = start + voxels_per_task;
    TileMarker marker;
    for (auto slab = std::ranges::upper_bound(slabs, start, {}, &SlabPatch::end);
         slab != slabs.end() && slab->start < end; ++slab) {
      mark_changes(*slab, start, end, marker);
    }
    lists[task] = std::move(marker).finish();
  });

  std::vector<Totals> starts;
  starts.reserve(lists.size());
  for (const TileList& list : lists) {
    starts.push_back(patch.totals);
    patch.totals += list.totals();
  }
  patch.storage = Array(DType::uint8, {patch.nbytes()});
  job.parallel_for(std::ssize(lists), 0, [&](i64 task, int) { lists[task].store(patch, starts[task]); });
}

}  // namespace

PatchData stream_patch(Job& job, const View& before, const View& after, const Region& region, double share) {
  std::vector<SlabPatch> slabs;
  for_each_slab_pair(job, region.of(before), region.of(after), share * (1 - share_of_joining),
                     [&](const View& was, const View& is, i64 first) {
                       const Region whole{
                           is.shape(), {Dims::filled(is.rank(), 0), is.shape()}, c_order(is.rank())};
                       PatchData found = make_patch(job, was, is, whole, 1);
                       if (found.totals.changes == 0) return;
                       found.storage = job.to_host(found.storage);
                       slabs.push_back({first, first + is.size(), std::move(found)});
                     });

  PatchData patch{after.dtype(), region};
  if (slabs.empty()) return patch;
  join_positions(job, slabs, patch, share * share_of_joining);
  i64 done = 0;
  for (SlabPatch& slab : slabs) {
    const i64 end = done + slab.patch.totals.changes;
    for (const Side side : {Side::old_values, Side::new_values}) {
      job.copy(slab.patch.typed_values(side), patch.typed_values(side).sliced(0, done, end));
    }
    slab.patch.storage = {};
    done = end;
  }
  return patch;
}

i64 stream_mismatches(Job& job, const View& array, const PatchData& patch, Side side, double share) {
  i64 mismatches = 0;
  for_each_slab_pair(job, cpu::gather_values(job, array, patch, share / 2), patch.typed_values(side),
                     share / 2, [&](const View& found, const View& expected, i64) {
                       mismatches += compare(job, found, expected, 1)->totals().changes;
                     });
  return mismatches;
}

}  // namespace voxpace::diff_detail
