#pragma once

#include "ops/measure/labels/statistics/statistics.hpp"

namespace voxpace::labels_detail {

#include "ops/measure/labels/gpu/kernels/accumulator.h"

/// The device memory in which kernels gather a scene's results; see ledger.cl.
class Ledger {
 public:
  /// How much of float64's range the exact sums cover. Only float64 values can need more than the usual.
  enum class Range : u8 { usual, full };

  /// With `counts`, cells count their pixels and NaN. If the ids are still unknown, there is a row for each
  /// slot of the labels' table.
  Ledger(const Scene& scene, const Wanted& wanted, bool counts, Range range);

  const LedgerLayout& layout() const { return layout_; }
  i64 words() const;
  /// The work of settling one cell, for the pacer.
  double settling_cost() const { return layout_.cell_words + layout_.region_words * layout_.rank; }
  /// A kernel with the defines that ledger.cl needs.
  gpu::Kernel kernel(const gpu::KernelSource& source, const char* name, int group_size) const;

 private:
  LedgerLayout layout_;
  i32 digit_bits_;
};

/// Defines what id_table.cl and values.cl need.
gpu::Kernel with_types_of(const Scene& scene, const gpu::Kernel& kernel);

/// Adds a scene to the zeroed `words` of a ledger that has counts. Returns the axis of the labels that each
/// axis of the ledger is.
Dims tally_bricks(Job& job, const Scene& scene, const Wanted& wanted, const Ledger& ledger, const View& words,
                  double share);

}  // namespace voxpace::labels_detail
