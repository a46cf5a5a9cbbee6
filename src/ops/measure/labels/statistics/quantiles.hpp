#pragma once

#include <span>
#include <vector>

#include "ops/measure/labels/statistics/records.hpp"

namespace voxpace::labels_detail {

using BinCount = u64;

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

/// One round of a search whose histograms are added up over slabs.
struct HostSearch {
  i64 fractions = 0;
  i32 bin_bits = 0;
  /// [cell][fraction][side]
  std::vector<Bracket> brackets = {};
  /// [cell][fraction][side][bin]
  std::vector<BinCount> bins = {};
};

}  // namespace voxpace::labels_detail
