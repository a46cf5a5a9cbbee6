#pragma once

#include "exec/block_filter.hpp"
#include "voxpace/gaussian.hpp"

namespace voxpace {

/// The Gaussian of an array of this type and shape, for a scheduler of blocks. It checks the options.
exec::SeparableFilter gaussian_in_blocks(DType dtype, const Dims& shape, const GaussianOptions& options);

}  // namespace voxpace
