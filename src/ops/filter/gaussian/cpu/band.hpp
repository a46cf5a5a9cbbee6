#pragma once

// A Band on the CPU, with a vector lane for each line. A piece of a strip of lines is copied to a buffer that
// has a row for each position, and multiplied there by one block of the matrix after another.

#include <vector>

#include "ops/filter/gaussian/cpu/samples.hpp"
#include "ops/filter/gaussian/pass_runner.hpp"

namespace voxpace::gaussian_detail {

/// Strips are a multiple of this wide, apart from the last.
template <class Real>
inline constexpr i64 strip_unit = 128 / sizeof(Real);

/// A piece reads its lines from a multiple of this.
inline constexpr i64 run_alignment = 16;

/// Some blocks of a line, and the samples that they read.
template <class Real>
struct BandPiece {
  /// `first_block` is a multiple of the Band's `up`.
  BandPiece(const BandPass& pass, i64 first_block, i64 block_count);

  i64 first_result, results;
  /// The buffer's rows hold this run of the line, and then the `strays`, where -1 is the constant border.
  i64 first, count;
  std::vector<i64> strays;
  /// The row for each place of the window.
  std::vector<i32> rows;

  struct Block {
    /// Where its window starts in `rows`.
    i64 first_row;
    i64 steps;
    /// Empty, unless a border brings the window back over the same steps. Then these are weighed only once.
    std::vector<Real> folded_table;
  };
  std::vector<Block> blocks;

 private:
  void fold(const BandPass& pass, i64 first_position, Block& block, const double* table);
};

/// What the strips of a pass share.
template <class Real>
struct BandStrips {
  const BandPass& pass;
  Samples<Real> from;
  Samples<Real> to;
  std::vector<Real> table;
  /// From one line of a strip to the next.
  Offsets spacing = {};
  /// From one row of the buffer to the next.
  i64 pitch = 0;

  /// The Reals that a piece of so many blocks works in: its samples, its results, and lines on their way.
  i64 memory(i64 blocks) const {
    const i64 longest =
        round_up(std::max(pass.band.window_of(blocks), blocks * BAND_ROWS), strip_unit<Real>) +
        strip_unit<Real> + run_alignment;
    return longest * (2 * pitch + strip_unit<Real>);
  }
};

/// Some lines that are filtered together.
struct Strip {
  Offsets start = {};
  i64 lines = 0;
};

/// Filters a piece of a strip, and asks for that of the next. Returns whether it may hold non-finite samples.
bool filter_piece(const BandStrips<f32>& strips, const BandPiece<f32>& piece, const Strip& strip,
                  const Strip& next, f32* memory);
bool filter_piece(const BandStrips<f64>& strips, const BandPiece<f64>& piece, const Strip& strip,
                  const Strip& next, f64* memory);

}  // namespace voxpace::gaussian_detail
