#pragma once

// Direct filters on the CPU: across each row of a tile into a ring of rows, then down that ring.

#include "ops/filter/gaussian/cpu/samples.hpp"
#include "ops/filter/gaussian/pass_runner.hpp"

namespace voxpace::gaussian_detail {

/// Rows that are filtered together, so that short ones fill the registers and the ring is read less often.
inline constexpr i64 rows_at_once = 4;

/// Tiles are a multiple of this wide, apart from the last.
template <class Real>
inline constexpr i64 tile_unit = 128 / sizeof(Real);

/// What the tiles of a pass share.
template <class Real>
struct FirTiles {
  const FirPass& plane;
  Samples<Real> from;
  Samples<Real> to;
  /// See LineFilter::step_weights.
  std::vector<Real> across_steps;
  /// For each step between the rows that rows_at_once results read, its weight in each of them.
  std::vector<Real> down_steps;
  i64 width;
  i64 height;

  i64 halo() const { return plane.across_filter.radius() * plane.channels; }
  i64 ring_rows() const { return 2 * round_up(plane.down_filter.radius(), rows_at_once) + rows_at_once; }
  /// An odd number of cache lines, so that the ring's rows do not fight over the same sets.
  i64 pitch() const { return width + tile_unit<Real> / 2; }
  /// The same for rows with their halos.
  i64 padded_pitch() const { return pitch() + 2 * round_up(halo(), tile_unit<Real>); }
  /// The Reals that a tile works in: the ring, and the results, totals, steps and samples of a few rows.
  i64 memory() const {
    return (ring_rows() + 2 * rows_at_once) * pitch() + 2 * rows_at_once * padded_pitch();
  }
};

/// The first and the last of some rows. It is empty if the first is greater.
using RowRange = std::pair<i64, i64>;

/// Filters the tile at `top` and `left` of a plane. Returns the rows that may hold non-finite samples.
RowRange filter_tile(const FirTiles<f32>& pass, const Offsets& plane, i64 top, i64 left, f32* memory);
RowRange filter_tile(const FirTiles<f64>& pass, const Offsets& plane, i64 top, i64 left, f64* memory);

}  // namespace voxpace::gaussian_detail
