#pragma once

#include <span>

#include "ops/measure/labels/statistics/records.hpp"

namespace voxpace::labels_detail {

#define FUNCTION inline
#define GLOBAL
#include "ops/measure/labels/statistics/quantiles.h"
#undef GLOBAL
#undef FUNCTION

/// The quantiles to find in each cell.
struct QuantileSearch {
  std::span<const f64> fractions;
  /// A row that the table will not have, or -1. A background is often most of the pixels.
  i64 skipped_row;
  double share;
};

}  // namespace voxpace::labels_detail
