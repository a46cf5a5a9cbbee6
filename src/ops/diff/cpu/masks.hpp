#pragma once

#include "ops/diff/positions.hpp"

namespace voxpace::diff_detail::cpu {

/// Compares two whole tiles of dense, aligned voxels.
void find_mask(const std::byte* before, const std::byte* after, i64 voxel_bytes, Mask& mask);

}  // namespace voxpace::diff_detail::cpu
