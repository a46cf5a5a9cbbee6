#pragma once

#include <vector>

#include "ops/measure/labels/statistics/records.hpp"

namespace voxpace::labels_detail {

/// Which records the chosen columns need, beside the counts.
struct ColumnMask {
  bool sum = false;
  /// Needs `sum`.
  bool squares = false;
  bool extremes = false;
  /// Needs `extremes`.
  bool positions = false;
  bool coordinates = false;
  /// Needs `sum`.
  bool moments = false;
};

/// Indexed by the rows of the prepared labels, a layout's planes, and the labels' own axes. What the mask
/// leaves out is empty or meaningless.
struct Statistics {
  /// [row][plane]
  std::vector<CellStats> cells;
  std::vector<Positions> positions;
  /// [row][axis]
  std::vector<CoordinateStats> coordinates;
  /// [row][plane][axis]: the sum of value × coordinate.
  std::vector<f64> moments;

  Statistics() = default;
  /// The records of no pixels.
  Statistics(i64 rows, i64 planes, i64 rank, const ColumnMask& mask)
      : cells(static_cast<std::size_t>(rows * planes), empty_cell),
        positions(mask.positions ? cells.size() : 0, no_positions),
        coordinates(mask.coordinates ? static_cast<std::size_t>(rows * rank) : 0, empty_coordinates),
        moments(mask.moments ? cells.size() * static_cast<std::size_t>(rank) : 0) {}
};

}  // namespace voxpace::labels_detail
