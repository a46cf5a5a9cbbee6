#pragma once

// The histograms that a threshold is found from. They depend on the samples' range alone, so chunks that
// count them apart give the result of the whole.

#include <optional>

#include "core/function_ref.hpp"
#include "ops/measure/histogram/bins.hpp"
#include "ops/measure/histogram/methods.hpp"

namespace voxpace::histogram_detail {

/// The bins of one method for finite samples with a given range.
class Levels {
 public:
  Levels(DType dtype, ThresholdMethod method, const KeyRange& keys);

  /// There are none if the samples are all equal, or the range is empty.
  const Bins& bins() const { return bins_; }

  /// A narrow range that holds most samples, if it should be counted again in levels of its own.
  std::optional<KeyRange> crowded_range(const RunningSums& sums) const;
  /// Whether there can be one for any samples of this type.
  static bool may_be_crowded(DType dtype, ThresholdMethod method);

  /// Counts the samples in the levels of the crowded range.
  using Recount = FunctionRef<Counts(const Bins&)>;
  /// The threshold, from the counts of these bins.
  Number threshold(const Counts& counts, Recount recount) const;

 private:
  Number value_of_bin(i64 bin) const;
  Number by_otsu(const Counts& counts) const;
  Number by_li(const Counts& counts, Recount recount) const;

  DType dtype_;
  ThresholdMethod method_;
  KeyRange keys_;
  Bins bins_;
  /// Those of equal bins of floats.
  std::optional<Array> edges_;
  /// If samples are rounded, the levels are 2^exponent apart.
  std::optional<int> exponent_;
};

}  // namespace voxpace::histogram_detail
