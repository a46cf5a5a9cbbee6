#pragma once

#include "cli/inputs/grid.hpp"

namespace voxpace::cli {

/// The label nearest to each voxel of `grid`, through both affines, or `outside` beyond the labels. Their
/// axes in space must come last, and any others stay.
io::Image resampled(const io::Image& labels, const io::Image& grid, i64 outside);

}  // namespace voxpace::cli
