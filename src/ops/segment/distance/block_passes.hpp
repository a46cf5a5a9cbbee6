#pragma once

// `distance` for a scheduler that cuts the array into blocks, such as Dask.

#include <optional>
#include <utility>
#include <vector>

#include "exec/block_filter.hpp"
#include "voxpace/distance.hpp"

namespace voxpace {

/// The axes of the passes over an array in C order, in turn, each with the squared length of a step along it.
std::vector<std::pair<int, f32>> distance_weights(const Dims& shape, const DistanceOptions& options);

/// Between passes a block holds squared distances. If there is a `done_axis`, the caller has made the pass
/// along it: the input is that axis's weight times the square of the steps to the nearest zero along it, in
/// float32.
exec::SeparableFilter distance_in_blocks(const Dims& shape, const DistanceOptions& options,
                                         std::optional<int> done_axis);

}  // namespace voxpace
