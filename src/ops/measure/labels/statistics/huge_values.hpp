#pragma once

// Means and variances over all of float64's range. A cell is huge if it has a value so large that a sum of
// squares might overflow. The shifted sums of such a cell are those of its values times huge_scale, which
// takes a second read.

#include "ops/measure/labels/layout.hpp"
#include "ops/measure/labels/statistics/statistics.hpp"

namespace voxpace::labels_detail {

/// Whether cells may be huge. Their extremes tell which are.
constexpr bool may_be_huge(DType dtype, const ColumnMask& mask) {
  return dtype == DType::float64 && mask.sum && mask.extremes;
}

/// Reads the values again if any cell is huge.
void rescale_huge_cells(Job& job, PreparedLabels& labels, const Layout& layout, const ColumnMask& mask,
                        Statistics& statistics);

/// The statistics of two parts of a label. All three have their shifts at their means.
CellStats merged(CellStats a, CellStats b, bool may_be_huge);

/// For float64 values. It is finite if they are, even where their sum is not.
f64 mean_of_float64(const CellStats& stats);
f64 variance_of(const CellStats& stats, DType dtype);

}  // namespace voxpace::labels_detail
