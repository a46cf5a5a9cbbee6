#pragma once

// Means and variances over all of float64's range. A cell is vast if it has a value so large that a sum of
// squares might overflow. The powers of such a cell are those of its values times vast_scale, which takes a
// second read.

#include "ops/measure/labels/statistics/statistics.hpp"

namespace voxpace::labels_detail {

/// Whether cells may be vast. Their extremes tell which are.
constexpr bool may_be_vast(DType dtype, const Wanted& wanted) {
  return dtype == DType::float64 && wanted.sum && wanted.extremes;
}

/// Reads the scene again if any of the tallies that it gave is vast.
void tally_vast_cells(Job& job, PreparedLabels& labels, const Scene& scene, const Wanted& wanted,
                      Tallies& tallies);

/// The tally of two parts of a label. All three have their shifts at their means.
Tally joined(Tally a, Tally b, bool may_be_vast);

/// For float64 values. It is finite if they are, even where their sum is not.
f64 mean_of_float64(const Tally& tally);
f64 variance_of(const Tally& tally, DType dtype);

}  // namespace voxpace::labels_detail
