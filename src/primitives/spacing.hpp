#pragma once

#include <vector>

#include "voxpace/dims.hpp"

namespace voxpace {

/// One spacing for each of `axes`: from one for all, one for each, or one for each axis of the array.
/// Throws ValueError for any other count, or unless each is finite and above 0.
std::vector<double> checked_spacing(const std::vector<double>& spacing, const Dims& axes, int rank);

}  // namespace voxpace
