#pragma once

// How the records of two parts of a label are joined, be they runs of pixels, slabs or chunks.

#include <algorithm>
#include <limits>
#include <utility>

#include "core/numbers.hpp"

namespace voxpace::labels_detail {

#include "ops/measure/labels/statistics/records.h"

// The records of no pixels, which change nothing when joined to others.
inline constexpr u64 no_position = ~u64{0};
inline constexpr Tally no_tally{.least = ~u64{0}};
inline constexpr Positions no_positions{no_position, no_position, no_position};
inline constexpr Span no_span{0, std::numeric_limits<i64>::max(), 0};

inline Powers powers_about(const Tally& tally, f64 shift) {
  const Powers& powers = tally.powers;
  const f64 step = powers.shift - shift;
  const f64 first = powers.first + static_cast<f64>(tally.valid) * step;
  return {shift, first, powers.second + step * (powers.first + first)};
}

/// Moves the shift to the mean.
inline void centre(Tally& tally) {
  if (tally.valid > 0)
    tally.powers =
        powers_about(tally, tally.powers.shift + tally.powers.first / static_cast<f64>(tally.valid));
}

/// Keeps the shift of `tally`, which should be the larger part.
inline void join(Tally& tally, const Tally& other) {
  if (tally.valid == 0) tally.powers.shift = other.powers.shift;
  const Powers theirs = powers_about(other, tally.powers.shift);
  tally.powers.first += theirs.first;
  tally.powers.second += theirs.second;
  tally.count += other.count;
  tally.valid += other.valid;
  tally.sum += other.sum;
  tally.wrapped += other.wrapped;
  tally.least = std::min(tally.least, other.least);
  tally.greatest = std::max(tally.greatest, other.greatest);
}

inline Positions joined(const Tally& a, const Positions& in_a, const Tally& b, const Positions& in_b) {
  return {std::min(std::pair(a.least, in_a.least), std::pair(b.least, in_b.least)).second,
          std::min(std::pair(~a.greatest, in_a.greatest), std::pair(~b.greatest, in_b.greatest)).second,
          std::min(in_a.nan, in_b.nan)};
}

inline Span joined(const Span& a, const Span& b) {
  return {a.coordinate_sum + b.coordinate_sum, std::min(a.start, b.start), std::max(a.stop, b.stop)};
}

}  // namespace voxpace::labels_detail
