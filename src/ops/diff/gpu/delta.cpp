#include "ops/diff/history/delta.hpp"

#include "kernels/diff_delta.hpp"
#include "kernels/diff_index.hpp"
#include "ops/diff/gpu/passes.hpp"

namespace voxpace::diff_detail::device {
namespace {

/// A tile of few values may hold long runs, so every tile may be the costliest.
gpu::Pass over_tiles_of(const Delta& delta, const Walk& walk, double share) {
  return walk.over_dirty_tiles({.dirty_tiles = delta.totals.dirty_tiles}, share);
}

/// Adds up what delta_measure found, and returns the Totals of each section, on the device.
View sum_sections(Job& job, const View& counts, const View& footprints, i64 tiles, i32 rank, Delta& delta) {
  // One block, so that one transfer brings both parts.
  const i64 sections = sections_for(tiles);
  const i64 split = sections * i64{sizeof(Totals)};
  const Array both = job.allocate(DType::uint8, {split + sections * i64{sizeof(Footprint)}});
  const auto unions_in = [&](const View& block) { return block.sliced(0, split, block.size()); };
  job.launch({kernels::diff_index, "delta_sum_sections", group_size}, {.tiles = sections, .cost_spread = 8},
             counts, footprints, both, unions_in(both), tiles, rank);
  const Array on_host = job.to_host(both);
  const Footprint* unions = unions_in(on_host).data<Footprint>();
  for (i64 section = 0; section < sections; ++section) {
    delta.totals += on_host.data<Totals>()[section];
    delta.include(unions[section]);
  }
  return both.sliced(0, 0, split);
}

}  // namespace

Delta make_delta(Job& job, const View& before, const View& after, const Region& region, double share) {
  Delta delta{{after.dtype(), region}};
  const i64 tiles = ceil_div(after.size(), TILE_VOXELS);
  if (tiles == 0) return delta;
  const Array counts = allocate_structs<TileCounts>(job, tiles);
  const Array masks = job.allocate(DType::uint32, {tiles, MASK_WORDS});
  const Array footprints = allocate_structs<Footprint>(job, tiles);
  const Walk walk(before, after);
  const Dims shape = after.rank() == 0 ? Dims{1} : after.shape();
  // A dirty tile is read twice, and each row of a mask word adds to the footprint.
  const auto cost_spread =
      static_cast<double>(4 + shape.size() * ceil_div(WORD_BITS, shape[shape.size() - 1]));
  job.launch(walk.kernel(kernels::diff_delta, "delta_measure"),
             walk.over_all_tiles(tiles, share / 2, cost_spread), before, after, counts, masks, footprints,
             walk.table(), walk.row_aids(), Axes(shape, {}).table(), after.size());

  const View sums = sum_sections(job, counts, footprints, tiles, shape.size(), delta);
  if (delta.count == 0) return delta;
  delta.storage = job.allocate(DType::uint8, {delta.nbytes()});
  index_tiles(job, counts, sums, tiles, delta.dirty_tiles());
  job.launch(walk.kernel(kernels::diff_delta, "delta_encode"), over_tiles_of(delta, walk, share / 2), before,
             after, masks, footprints, delta.dirty_tiles(), delta.words(), delta.values(), delta.run_flags(),
             walk.table(), after.size());
  return delta;
}

i64 count_differences(Job& job, const Delta& delta, const View& first, const View& second, double share) {
  const Array differences = job.allocate(DType::uint16, {delta.totals.dirty_tiles});
  const Walk walk(first, second);
  job.launch(walk.kernel(kernels::diff_delta, "delta_check"), over_tiles_of(delta, walk, share), first,
             second, delta.dirty_tiles(), delta.words(), delta.values(), delta.run_flags(), differences,
             walk.table());
  return sum_of(job, differences);
}

void apply_delta(Job& job, const Delta& delta, const View& array, const View& second, const WriteLog& log,
                 bool is_roll_back) {
  const bool has_second = second.size() > 0;
  const Walk walk(array, has_second ? second : array);
  job.launch(walk.kernel(kernels::diff_delta, "delta_apply"), over_tiles_of(delta, walk, 0), array, second,
             delta.dirty_tiles(), delta.words(), delta.values(), delta.run_flags(), log.stamps, walk.table(),
             log.ticket, i32{is_roll_back}, i32{has_second});
}

}  // namespace voxpace::diff_detail::device
