#pragma once

#include "ops/filter/gaussian/filter.hpp"

namespace voxpace::gaussian_detail {

/// The constants of a recursive filter, worked out in float64 and rounded once.
template <class RealType>
struct Tables {
  using Real = RealType;
  static constexpr int POLES = sizeof(Real) == 4 ? 3 : 5;
#include "ops/filter/gaussian/tables.h"

  static BlockTables for_blocks(const Filter& filter);
  static EndTables for_ends(const Filter& filter, double outside);
  /// Each pole to this power, which carries a state across so many samples.
  static Factors power(const Filter& filter, i64 samples);
};

inline constexpr i64 block_length = Tables<f32>::BLOCK;

}  // namespace voxpace::gaussian_detail
