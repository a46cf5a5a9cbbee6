#pragma once

// How the records of two parts of a label are merged, be they runs of pixels, slabs or chunks.

#include <hwy/base.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "core/numbers.hpp"

namespace voxpace::labels_detail {

// The kernels' names for what the shared headers use.
using std::isfinite;
inline u64 f64_bits(f64 value) { return std::bit_cast<u64>(value); }
inline f64 f64_from_bits(u64 bits) { return std::bit_cast<f64>(bits); }
inline f32 f32_from_bits(u32 bits) { return std::bit_cast<f32>(bits); }
inline i32 leading_zeros32(u32 bits) { return std::countl_zero(bits); }
inline u64 high_product64(u64 a, u64 b) {
  u64 high = 0;
  hwy::Mul128(a, b, &high);
  return high;
}

#define FUNCTION inline
#define GLOBAL
#define Float64 f64
// clang-format off
#include "ops/measure/labels/statistics/wide.h"
#include "ops/measure/labels/statistics/records.h"
// clang-format on
#undef Float64
#undef GLOBAL
#undef FUNCTION

// The records of no pixels, which change nothing when merged with others.
inline constexpr u64 no_position = ~u64{0};
inline constexpr CellStats empty_cell{.least = ~u64{0}};
inline constexpr Positions no_positions{no_position, no_position, no_position};
inline constexpr CoordinateStats empty_coordinates{{}, std::numeric_limits<i64>::max(), 0};

inline constexpr f64 huge_scale = 0x1p-600;
static_assert(HUGE_SCALE_EXPONENT == -600);

inline bool is_huge(const CellStats& cell) { return is_huge(cell.least, cell.greatest); }

inline ShiftedSums shifted_to(const CellStats& stats, f64 shift) {
  const ShiftedSums& shifted = stats.shifted;
  const f64 step = shifted.shift - shift;
  const f64 first = shifted.first + static_cast<f64>(stats.valid) * step;
  return {shift, first, shifted.second + step * (shifted.first + first)};
}

/// Brings two parts of a label to one scale, if only one of them is huge. What underflows here is far below
/// the rounding of that one.
inline void match_scales(CellStats& a, CellStats& b) {
  if (is_huge(a) == is_huge(b)) return;
  ShiftedSums& other = is_huge(a) ? b.shifted : a.shifted;
  other = {other.shift * huge_scale, other.first * huge_scale, other.second * huge_scale * huge_scale};
}

/// How much larger the sum of squares is about the shift than about the exact mean.
inline f64 excess_of_squares(const CellStats& stats) {
  return stats.shifted.first * (stats.shifted.first / static_cast<f64>(stats.valid));
}

/// Moves the shift to the rounded mean, and the sum of squares to the exact one.
inline void centre(CellStats& stats) {
  if (stats.valid == 0) return;
  stats.shifted =
      shifted_to(stats, stats.shifted.shift + stats.shifted.first / static_cast<f64>(stats.valid));
  stats.shifted.second -= excess_of_squares(stats);
}

/// Moves the sum of squares back to the shift, as merging needs it.
inline void uncentre(CellStats& stats) { stats.shifted.second += excess_of_squares(stats); }

/// Keeps the shift of `stats`, which should be the larger part.
inline void merge_into(CellStats& stats, const CellStats& other) {
  if (stats.valid == 0) stats.shifted.shift = other.shifted.shift;
  const ShiftedSums theirs = shifted_to(other, stats.shifted.shift);
  stats.shifted.first += theirs.first;
  stats.shifted.second += theirs.second;
  stats.count += other.count;
  stats.valid += other.valid;
  stats.sum += other.sum;
  stats.wrapped += other.wrapped;
  stats.least = std::min(stats.least, other.least);
  stats.greatest = std::max(stats.greatest, other.greatest);
}

inline Positions merged(const CellStats& a, const Positions& in_a, const CellStats& b,
                        const Positions& in_b) {
  return {std::min(std::pair(a.least, in_a.least), std::pair(b.least, in_b.least)).second,
          std::min(std::pair(~a.greatest, in_a.greatest), std::pair(~b.greatest, in_b.greatest)).second,
          std::min(in_a.nan, in_b.nan)};
}

inline CoordinateStats merged(const CoordinateStats& a, const CoordinateStats& b) {
  return {wide_sum(a.sum, b.sum), std::min(a.start, b.start), std::max(a.stop, b.stop)};
}

}  // namespace voxpace::labels_detail
