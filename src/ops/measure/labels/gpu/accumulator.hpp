#pragma once

#include "ops/measure/labels/layout.hpp"
#include "ops/measure/labels/statistics/statistics.hpp"

namespace voxpace::labels_detail {

#include "ops/measure/labels/gpu/kernels/accumulator.h"

/// The device memory in which kernels gather their results; see accumulator.cl.
class Accumulator {
 public:
  /// How much of float64's range the exact sums cover. Only float64 values can need more than the usual.
  enum class Range : u8 { usual, full };

  /// With `counts`, cells count their pixels and NaN. If the ids are still unknown, there is a row for each
  /// slot of the labels' table.
  Accumulator(const Layout& layout, const ColumnMask& mask, bool counts, Range range);

  const AccumulatorFormat& format() const { return format_; }
  i64 words() const;
  /// The work of finalizing one cell, for the pacer.
  double finalize_cost() const { return format_.cell_words + format_.axis_words * format_.rank; }
  /// A kernel with the defines that accumulator.cl needs.
  gpu::Kernel kernel(const gpu::KernelSource& source, const char* name, int group_size) const;

 private:
  AccumulatorFormat format_;
  i32 digit_bits_;
};

}  // namespace voxpace::labels_detail
