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

/// Brings two parts of a label to one scale, if only one of them is huge.
void match_scales(CellStats& a, CellStats& b);

}  // namespace voxpace::labels_detail
