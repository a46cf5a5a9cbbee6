#pragma once

#include "core/numbers.hpp"

namespace voxpace::minmax_detail {

/// A block of lines, with strides in elements, and where their extremes go.
struct Lines {
  DType dtype;
  NanPolicy nan;
  const void* data;
  i64 count;
  i64 length;
  /// From one line to the next, and along a line.
  i64 line_step;
  i64 item_step;
  /// Dense arrays of `count` elements.
  void* lows;
  void* highs;
  /// The same for the index along its line of each extreme, or -1. Both null if not wanted.
  i32* low_indices;
  i32* high_indices;
};

/// Vectorised if either step is 1.
void find_extremes(const Lines& lines);

}  // namespace voxpace::minmax_detail
