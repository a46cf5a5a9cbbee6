#pragma once

#include <vector>

#include "ops/measure/labels/ids/ids.hpp"
#include "ops/measure/labels/layout.hpp"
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
  Statistics(const Layout& layout, const ColumnMask& mask)
      : cells(static_cast<std::size_t>(layout.labels.count() * layout.planes), empty_cell),
        positions(mask.positions ? cells.size() : 0, no_positions),
        coordinates(
            mask.coordinates ? static_cast<std::size_t>(layout.labels.count() * layout.keys.rank()) : 0,
            empty_coordinates),
        moments(mask.moments ? cells.size() * static_cast<std::size_t>(layout.keys.rank()) : 0) {}
};

/// The part of a pass's work that is finding the ids, where that takes a read of its own.
inline double share_of_ids(const Layout& layout) {
  return layout.labels.has_ids() ? 0 : 1 / (1 + 3 * static_cast<double>(layout.planes));
}

// These take a layout that has pixels. The first two find the ids of `labels`, the layout's, if those are
// unknown.

Statistics statistics_on_cpu(Job& job, PreparedLabels& labels, const Layout& layout, const ColumnMask& mask,
                             double share);
Statistics statistics_on_gpu(Job& job, PreparedLabels& labels, const Layout& layout, const ColumnMask& mask,
                             double share);

/// Dense arrays of shape (rows, planes) on the job's device.
struct SumTargets {
  View sums;
  /// If given, integers are also added in float64, and their `sums` wrap around where they would overflow.
  View float_sums = {};

  SumTargets columns(i64 start, i64 stop) const {
    return {sums.sliced(1, start, stop), float_sums.size() > 0 ? float_sums.sliced(1, start, stop) : View()};
  }
};

void sum_on_cpu(Job& job, const Layout& layout, const Selection& rows, NanPolicy nan,
                const SumTargets& targets, double share);
void sum_on_gpu(Job& job, const Layout& layout, const Selection& rows, NanPolicy nan,
                const SumTargets& targets, double share);

}  // namespace voxpace::labels_detail
