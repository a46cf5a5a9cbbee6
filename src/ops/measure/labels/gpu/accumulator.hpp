#pragma once

#include "ops/measure/labels/layout.hpp"
#include "ops/measure/labels/statistics/statistics.hpp"

namespace voxpace::labels_detail {

#include "ops/measure/labels/gpu/kernels/accumulator.h"

/// How much of float64's range the exact sums cover. Only float64 values can need more than the usual.
enum class Range : u8 { usual, full };

/// With `counts`, cells count their pixels and NaN. If the ids are still unknown, there is a row for each
/// slot of the labels' table.
AccumulatorFormat accumulator_format(const Layout& layout, const ColumnMask& mask, bool counts, Range range);
i64 words_in(const AccumulatorFormat& format);

/// The device memory in which kernels gather their results; see accumulator.cl. It starts empty.
struct Accumulator {
  Accumulator(Job& job, const Layout& layout, const AccumulatorFormat& chosen_format);

  /// A kernel with the defines that accumulator.cl needs.
  gpu::Kernel kernel(const gpu::KernelSource& source, const char* name, int group_size) const {
    return {source, name, group_size, {{"DIGIT_BITS", digit_bits}}};
  }
  /// The pass of a kernel in finalize.cl, which has a work-item for each cell of its results.
  gpu::Pass finalize_pass(i64 cells) const {
    return {.tiles = ceil_div(cells, FINALIZE_GROUP_SIZE),
            .tile_cost = static_cast<double>(format.cell_words + format.row_words)};
  }

  AccumulatorFormat format;
  Array words;
  i32 digit_bits;
};

/// Adds all the pixels to an accumulator that has counts (stats.cpp).
void accumulate_stats(Job& job, const Layout& layout, const Accumulator& accumulator, double share);

}  // namespace voxpace::labels_detail
