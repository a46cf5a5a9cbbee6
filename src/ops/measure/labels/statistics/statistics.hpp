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

/// The records that the columns of label_stats are made from. Axes are those of the labels. What the mask
/// leaves out is empty or meaningless.
struct Statistics {
  /// [row][plane]
  std::vector<CellStats> cells;
  std::vector<Positions> positions;
  /// [row][axis]
  std::vector<CoordinateStats> coordinates;
  /// [row][plane][axis]: the sum of value × coordinate.
  std::vector<f64> moments;

  /// New rows get the records of no pixels.
  void resize(i64 rows, i64 planes, i64 rank, const ColumnMask& mask);
  /// Adds a cell of `part` to one of these. Both have their shifts at their means; see huge_values.hpp.
  void merge_cell(i64 to, const Statistics& part, i64 from, i64 rank, bool may_be_huge);
  /// The same for a row's coordinates, which all its planes share.
  void merge_coordinates(i64 to, const Statistics& part, i64 from, i64 rank);
};

}  // namespace voxpace::labels_detail
