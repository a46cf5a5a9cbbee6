#pragma once

#include "core/numbers.hpp"

namespace voxpace::median_detail {

/// A plane of one-byte keys with its padding, and a box to slide over it.
struct BytePlane {
  /// So that a column's counts fit in 8 bits, and a window's in 16.
  static constexpr i64 longest_window = 255;

  const u8* keys;
  /// A median goes where its window's first corner is.
  u8* medians;
  i64 pitch;
  /// The shape of the results.
  i64 height, width;
  i64 window_height, window_width;
};

/// A histogram for each column, after Perreault and Hébert (2007): the cost of a result does not grow with
/// the window. The counts here are cumulative, so finding the median takes no branch.
void filter_by_column_histograms(const BytePlane& plane);

}  // namespace voxpace::median_detail
