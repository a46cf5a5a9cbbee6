#pragma once

// A filter that may also change the sampling rate, as the dense blocks of its banded matrix.

#include <span>
#include <vector>

#include "core/numbers.hpp"

namespace voxpace::gaussian_detail {

#include "ops/filter/gaussian/design/band.h"

/// Results come in blocks of BAND_ROWS, each from a window of `steps` + 1 samples. A result is `gain` times
/// the sample nearest to it, plus the weighted steps from each sample to the next. That form is exact on a
/// flat ground, and its rounding errors cannot leave the samples' range.
struct Band {
  /// `up` results for every `down` samples. One of the two is 1, but for a dense matrix, whose `down` is 0.
  i64 up = 1, down = 1;
  i64 steps = 0;
  double gain = 1;
  /// Blocks repeat after `up` of them. Each has a row that says where in the window each result's nearest
  /// sample is, and a row of weights for each step. Rows of zeros fill its last batch of steps.
  std::vector<double> table;

  i64 rows_per_block() const { return 1 + round_up(steps, BAND_BATCH); }
  /// Where a block's rows start in the table.
  i64 table_of(i64 block) const { return block % up * rows_per_block() * BAND_ROWS; }
  /// Of one of the first block's results: where its nearest sample is, and the weight that it gives any step.
  i64 nearest_of(i64 result) const { return static_cast<i64>(table[result]); }
  double weight_of(i64 result, i64 step) const {
    return step >= 0 && step < steps ? table[(1 + step) * BAND_ROWS + result] : 0;
  }
  /// Where a block's window starts, counted from the first block's.
  i64 start_of(i64 block) const { return ceil_div(block * BAND_ROWS * down, up); }
  /// The samples that so many blocks read, if the first is a multiple of `up`.
  i64 window_of(i64 blocks) const { return start_of(blocks - 1) + steps + 1; }
};

/// Result r gives sample s the weight `weights[s * up - r * down]`.
Band make_band(std::span<const double> weights, i64 up, i64 down, double gain);

/// A square matrix, with a row of weights for each result.
Band make_dense_band(const std::vector<std::vector<double>>& rows, double gain);

/// Weights as those of the steps between their samples, to be added to the sample `nearest`.
std::vector<double> weights_of_steps(std::span<const double> weights, i64 nearest);

}  // namespace voxpace::gaussian_detail
