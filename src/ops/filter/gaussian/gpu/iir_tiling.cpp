#include "ops/filter/gaussian/gpu/iir_tiling.hpp"

#include <algorithm>
#include <limits>

#include "ops/filter/gaussian/gpu/runner.hpp"

namespace voxpace::gaussian_detail {
namespace {

// With pieces this long, carries are under a tenth of the array.
constexpr i64 shortest_carried_piece = 256;
// Rounding builds up along the scan of a piece, so those with carries are no longer than this.
constexpr i64 most_carried_chunks = 32;
// A group pads the sums of a whole line (see Tables::for_borders). With a reach of more lines than this, the
// padding would swamp them.
constexpr i64 longest_padded_reach = 10;
// The bytes that work-items side by side should read together.
constexpr i64 coalesced_bytes = 64;

/// The work-items spent on a line.
double cost_of(const PieceTiling& tiling) {
  if (tiling.pieces_per_tile == 0) return std::numeric_limits<double>::infinity();
  return static_cast<double>(tiling.pieces_per_line * tiling.group_size) /
         static_cast<double>(tiling.pieces_per_tile);
}

}  // namespace

PieceTiling choose_tiling(const LineFilter& filter, const LineLayout& layout, DType real) {
  const i64 length = layout.length;
  const i64 group_size = 1 * KiB / size_of(real);
  const i64 most_runs = real == DType::float32 ? 32 : 9;
  const i64 lines_together = coalesced_bytes / size_of(real);
  const bool along_rows = layout.interleaved < lines_together / 2;
  // A group takes a multiple of this many pieces.
  const i64 unit = along_rows ? 1 : lines_together;
  const auto equal_pieces = [&](i32 entry, i64 covered, i64 halo, i64 most_chunks) {
    PieceTiling tiling{entry, along_rows, group_size, most_runs, covered, halo};
    const i64 most_kept = most_chunks * CHUNK - 2 * halo;
    if (most_kept <= 0 || covered == 0) return tiling;
    tiling.kept = round_up(ceil_div(covered, ceil_div(covered, most_kept)), CHUNK);
    tiling.pieces_per_line = ceil_div(covered, tiling.kept);
    tiling.chunks_per_piece = (tiling.kept + 2 * halo) / CHUNK;
    tiling.pieces_per_tile = group_size / tiling.chunks_per_piece / unit * unit;
    return tiling;
  };

  // Carries always work. They cost one more read of the array, and for short lines more than that.
  PieceTiling best = equal_pieces(FROM_CARRY, length / CHUNK * CHUNK, 0,
                                  along_rows ? most_carried_chunks : group_size / unit);
  double least_cost = cost_of(best) * (length < shortest_carried_piece ? 4 : 1.6);
  const auto consider = [&](const PieceTiling& other) {
    if (cost_of(other) >= least_cost) return;
    least_cost = cost_of(other);
    best = other;
  };

  const bool fits_group = length % CHUNK == 0 && length > CHUNK && length <= group_size / unit * CHUNK;
  if (fits_group && filter.reach <= longest_padded_reach * length) {
    PieceTiling whole = equal_pieces(FROM_BORDER, length, 0, group_size);
    whole.pieces_per_tile = std::min(whole.pieces_per_tile, most_runs / unit * unit);
    consider(whole);
  }
  const i64 halo = round_up(filter.reach, block_length);
  if (halo + block_length > length) return best;
  for (i64 pieces = unit; pieces <= (along_rows ? group_size / usual_run : unit); ++pieces) {
    consider(equal_pieces(FROM_HALO, length, halo, group_size / pieces));
  }
  return best;
}

}  // namespace voxpace::gaussian_detail
