#pragma once

// Variances over all of float64's range. A cell is vast if it has a value so large that a sum of squares
// might overflow. The powers of such a cell are those of its values times vast_scale, which takes a second
// read.

#include "ops/measure/labels/tallies.hpp"

namespace voxpace::labels_detail {

/// Whether cells may be vast. Their extremes tell which are, so those must be gathered too.
constexpr bool may_be_vast(DType dtype, bool wants_deviation) {
  return wants_deviation && dtype == DType::float64;
}

/// Reads the scene again if any of the tallies that it gave is vast.
void tally_vast_cells(Job& job, PreparedLabels& labels, const Scene& scene, const Wanted& wanted,
                      Tallies& tallies);

/// The tally of two parts of a label. All three have their shifts at their means.
Tally joined(Tally a, Tally b, bool may_be_vast);

f64 variance_of(const Tally& tally, DType dtype);

}  // namespace voxpace::labels_detail
