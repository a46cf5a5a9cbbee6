#pragma once

// The three ways to choose a threshold from a histogram. Each needs at least two levels that have samples.

#include <span>
#include <vector>

#include "core/numbers.hpp"

namespace voxpace::histogram_detail {

/// A bin that has samples.
struct Level {
  f64 value;
  i64 count;
};

/// Otsu (1979): the last level of the background for which the variance between the classes is greatest.
/// `places` are the levels in small numbers, and `values` the same ones as scikit-image holds them, in
/// float32 if `is_float32`. It returns an index into both.
std::size_t otsu_level(std::span<const Level> places, std::span<const Level> values, bool is_float32);

/// Zack, Rogers and Latt (1977): the bin that lies farthest below the line from the peak to the end of the
/// longer tail. The first bin and the last have samples.
i64 triangle_bin(std::span<const i64> counts);

/// Li and Tam (1998): iterates towards the least cross-entropy, from the mean, until a step is within
/// `tolerance`. The first level's value is 0.
f64 li_threshold(std::span<const Level> levels, f64 tolerance);

}  // namespace voxpace::histogram_detail
