#pragma once

// Exact medians without a sorted copy of the data. Each cell's two middle values start bracketed by its
// extremes, and each read narrows every bracket to one bin of a histogram. NaN lies outside all brackets.

#include <span>

#include "ops/measure/labels/statistics/statistics.hpp"

namespace voxpace::labels_detail {

#include "ops/measure/labels/statistics/median.h"

/// One read of the search.
struct MedianRound {
  /// [cell][middle]
  std::span<const Bracket> brackets;
  i32 bin_bits;
  double share;

  i64 bin_count() const { return std::ssize(brackets) << bin_bits; }
};

/// Histograms of a layout's values, whose cells the brackets are of: uint64 [copy][cell][middle][bin] in host
/// memory, with the copies still to be added up.
Array count_in_brackets(Job& job, const Layout& layout, const MedianRound& round);

/// The median of each cell's valid values. `cells` have their extremes, and `count` gives the histograms of
/// all their values. Those have about `useful_bins` bins in all, within limits.
std::vector<f64> find_medians(Job& job, DType dtype, const std::vector<CellStats>& cells, i64 useful_bins,
                              double share, FunctionRef<Array(const MedianRound&)> count);

}  // namespace voxpace::labels_detail
