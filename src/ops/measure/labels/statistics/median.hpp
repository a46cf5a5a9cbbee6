#pragma once

// Exact medians without a sorted copy of the data. Each cell's two middle values start bracketed by its
// extremes, and each read narrows every bracket to one bin of a histogram. NaN lies outside all brackets.

#include <span>
#include <vector>

#include "ops/measure/labels/statistics/records.hpp"
#include "runtime/job.hpp"

namespace voxpace::labels_detail {

#include "ops/measure/labels/statistics/median.h"

/// More bins than this in all would cost more than the rounds that they save.
inline constexpr i64 ample_median_bins = 1 << 21;

/// A cell's two brackets are either apart or the same, and then the first has the histogram of both.
inline i64 owner_of(std::span<const Bracket> brackets, i64 middle) {
  const i64 first = middle - middle % MIDDLES;
  return brackets[first].low == brackets[middle].low ? first : middle;
}

/// One read of the search. It gives histograms in host memory: uint64 [copy][cell][middle][bin], with the
/// copies still to be added up.
struct MedianRound {
  /// [cell][middle]
  std::span<const Bracket> brackets;
  i32 bin_bits;
  double share;

  i64 bin_count() const { return std::ssize(brackets) << bin_bits; }
};

/// The median of each cell's valid values. `cells` have their extremes, and `count` gives the histograms of
/// all their values. Those have about `useful_bins` bins in all, within limits.
std::vector<f64> find_medians(Job& job, DType dtype, const std::vector<CellStats>& cells, i64 useful_bins,
                              double share, FunctionRef<Array(const MedianRound&)> count);

}  // namespace voxpace::labels_detail
