#pragma once

// The vector loops of the features. Real is float32 or float64.

#include <array>
#include <tuple>

#include "ops/filter/features/plan.hpp"

namespace voxpace::features_detail {

/// A filter reads and writes up to a multiple of this many samples.
inline constexpr i64 row_unit = 16;

/// A filter along any axis of a buffer, for each order.
template <class Real>
struct RowFilter {
  i64 radius = 0;
  i64 smoothing_radius = 0;
  /// The weights of the samples from 0 to `radius` places ahead.
  std::array<std::array<Real, LARGEST_FUSED_RADIUS + 1>, ORDERS> taps{};
  /// The elements from a sample to those from `radius` places back to `radius` ahead.
  std::array<i64, 2 * LARGEST_FUSED_RADIUS + 1> offsets{};
};

/// Where the results of each order go; null for one that is not wanted.
template <class Real>
using OrderRows = std::array<Real*, ORDERS>;

/// Rows of derivatives, and those of the results, which may be the same.
template <class Real>
struct FeatureRows {
  Feature feature;
  int rank;
  std::array<const Real*, MOST_DERIVATIVES> derivatives{};
  std::array<Real*, 3> results{};
};

template <class Real>
struct RowLoops {
  /// Filters `count` samples side by side, for all the orders at once.
  void (*filter)(const RowFilter<Real>&, const Real* samples, i64 count, const OrderRows<Real>& results);
  /// Applies the feature's formula, and returns whether the results are finite.
  bool (*combine)(const FeatureRows<Real>&, i64 count);
};

using AllRowLoops = std::tuple<RowLoops<f32>, RowLoops<f64>>;

/// Those for this processor's widest vectors.
AllRowLoops fastest_row_loops();

}  // namespace voxpace::features_detail
