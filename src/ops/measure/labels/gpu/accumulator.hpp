#pragma once

// How a GPU adds up pixels, with the files in kernels/:
//
//   stats.cl       reads one plane at a time, in the tiles of tiles.cl, with subtile.cl, merge_lanes.cl
//                  and tile_stats.cl
//   sums.cl        reads many planes at once, with run_sums.cl
//   limbs.cl       turns values into integers, which both add to an accumulator (accumulator.cl)
//   finalize_*.cl  round its totals (totals.cl) into records or sums
//
// None of these needs float64, unless the values have that type.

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
  Accumulator(Job& job, const AccumulatorFormat& chosen_format)
      : format(chosen_format), words(job.allocate_zeros(DType::uint64, {words_in(format)})) {}

  /// The pass of a kernel that has a work-item for each cell of its results.
  gpu::Pass finalize_pass(i64 cells) const {
    return {.tiles = ceil_div(cells, FINALIZE_GROUP_SIZE),
            .tile_cost = static_cast<double>(format.cell_words + format.row_words)};
  }

  AccumulatorFormat format;
  Array words;
};

/// Adds all the pixels to an accumulator (stats.cpp).
void accumulate_stats(Job& job, const Layout& layout, const Accumulator& accumulator, double share);

}  // namespace voxpace::labels_detail
