#pragma once

// The three ways to choose a threshold from a histogram, whose first bin and last have samples.

#include <span>

#include "core/numbers.hpp"

namespace voxpace::histogram_detail {

/// The values of bins as scikit-image holds them.
struct BinValues {
  /// If there are none, the values are consecutive from `first`.
  std::span<const f64> centres;
  f64 first = 0;
  bool are_float32 = false;

  f64 at(std::size_t bin) const { return centres.empty() ? first + static_cast<f64>(bin) : centres[bin]; }
};

/// Otsu's: the last bin of the background for which the variance between the classes is greatest.
i64 otsu_bin(std::span<const i64> counts, const BinValues& values);

/// Zack's: the bin that lies farthest below the line from the peak to the end of the longer tail.
i64 triangle_bin(std::span<const i64> counts);

/// A part of a histogram, whose bins have the values `first + index * step`.
struct Stretch {
  std::span<const i64> counts;
  f64 first = 0;
  f64 step = 1;
};

/// The least distance between two values that have samples, in ascending stretches. It is 0 if two are
/// neighbours in the finest, as rounding then hides how close their samples are.
f64 least_gap(std::span<const Stretch> stretches);

/// Li's: iterates from the mean towards the least cross-entropy, until a step is within `tolerance`.
/// The least value is 0.
f64 li_threshold(std::span<const Stretch> stretches, f64 tolerance);

}  // namespace voxpace::histogram_detail
