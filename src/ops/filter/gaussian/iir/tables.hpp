#pragma once

#include "ops/filter/gaussian/design/line_filter.hpp"

namespace voxpace::gaussian_detail {

/// The constants of a recursive filter, worked out in float64 and rounded once.
template <class RealType>
struct Tables {
  using Real = RealType;
  static constexpr int POLES = 2;
#include "ops/filter/gaussian/iir/tables.h"

  /// The Reals in the carry of a piece of a line: a State for each direction, and a Range.
  static constexpr int carry_fields = 2 * (2 * POLES + 1) + 2;

  static BlockTables for_blocks(const LineFilter& filter);
  static TailTables for_tail(const LineFilter& filter, i64 samples);
  static RunTables for_run(const LineFilter& filter, i64 samples);
  /// If the line's sums are `padded`, each takes the line to go on for ever at the level where it starts.
  static BorderTables for_borders(const LineFilter& filter, double outside, bool padded = false);
  /// Each pole to this power, which carries a state across so many samples.
  static Factors power(const LineFilter& filter, i64 samples);
  /// The state that an endless line of ones gives.
  static Factors all_ones(const LineFilter& filter);
};

inline constexpr i64 block_length = Tables<f32>::BLOCK;

}  // namespace voxpace::gaussian_detail
