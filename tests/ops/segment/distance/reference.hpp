#pragma once

// Both operations by their definitions: each sample is compared with every site.

#include "support/arrays.hpp"
#include "voxpace/distance.hpp"

namespace voxpace::test {

// `options.spacing` has one value, or one for each axis of the array.

/// As float64.
Array reference_distance(const View& mask, const DistanceOptions& options = {});
Array reference_expand_labels(const View& labels, double distance, const DistanceOptions& options = {});

/// A dense array of this type that is zero, or else not zero, at about `count` places.
Array with_zeros(Random& random, DType dtype, const Dims& shape, i64 count);
Array with_labels(Random& random, DType dtype, const Dims& shape, i64 count);

}  // namespace voxpace::test
