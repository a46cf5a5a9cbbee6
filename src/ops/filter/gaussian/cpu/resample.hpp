#pragma once

// The way to a coarser grid or back, along rows whose samples are neighbours. A vector holds consecutive
// results, so nothing is transposed.

#include <type_traits>
#include <vector>

#include "ops/filter/gaussian/cpu/samples.hpp"
#include "ops/filter/gaussian/pass_runner.hpp"

namespace voxpace::gaussian_detail {

/// What the pieces of a pass share.
template <class Real>
struct RowResampling {
  using Integer = std::conditional_t<sizeof(Real) == 4, i32, i64>;
  /// A multiple of the lanes of any vector.
  static constexpr i64 unit = 64 / sizeof(Real);

  /// A window starts this far before the Band's, as all results weigh the same steps about their nearest
  /// sample.
  static constexpr i64 lead = 1;

  explicit RowResampling(const BandPass& of_pass);

  /// The vectors or periods of results that share each weight, and hide each other's latency.
  static constexpr i64 together = 4;

  /// The results of a piece, which has about 8 KiB of the fine row.
  i64 piece_length() const { return 32 / (pass.band.up * pass.band.down) * together * unit * pass.band.up; }
  /// Where the window of a piece starts, and the samples that so many results read from there.
  i64 start_of(i64 first_result) const {
    return pass.first - lead + first_result * pass.band.down / pass.band.up;
  }
  i64 window_of(i64 results) const {
    return std::max(results, unit) * pass.band.down / pass.band.up + lead + steps + 2 * unit;
  }
  /// To reduce, the samples are dealt out to a row for each phase. This is an odd number of cache lines.
  i64 phase_pitch() const { return piece_length() + 3 * unit; }
  /// For those rows, or to expand, for the steps.
  i64 work_memory() const { return pass.band.down * phase_pitch(); }
  /// The Reals that a piece works in: its results, that work and its samples.
  i64 memory() const { return piece_length() + work_memory() + window_of(piece_length()); }

  const BandPass& pass;
  Samples<Real> from;
  Samples<Real> to;
  /// For the results of one period, which is `unit` times the Band's `up`: the place of the nearest sample.
  std::vector<Integer> nearest;
  /// A result weighs so many steps. They start this far from its nearest sample.
  i64 steps = 0;
  i64 first_step = 0;
  /// To reduce, those of one result. To expand, a period's for each step.
  std::vector<Real> weights;
  /// To reduce, where each sample of the first result has been dealt.
  std::vector<i64> places;
};

/// Filters the piece from `first_result` on, of the row at `start`. Returns whether it may hold non-finite
/// samples.
bool resample_piece(const RowResampling<f32>& rows, const Offsets& start, i64 first_result, f32* memory);
bool resample_piece(const RowResampling<f64>& rows, const Offsets& start, i64 first_result, f64* memory);

}  // namespace voxpace::gaussian_detail
