#pragma once

// The masks of the segmentation benchmarks. Each is a dense bool array on the context's device.

#include "core/numbers.hpp"
#include "voxpace/context.hpp"

namespace voxpace::bench {

/// Uniform noise smoothed with a sigma of 4 (or 3, beyond two axes), and cut 1.2 standard deviations above
/// its mean. There are about 78,000 objects in 8192² and 14,000 in 512³.
Array blobs(const Context& context, const Dims& shape, u64 seed = 0);

/// Half the samples, at random.
Array speckle(const Context& context, const Dims& shape, u64 seed = 0);

}  // namespace voxpace::bench
