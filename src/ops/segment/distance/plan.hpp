#pragma once

// Checks the options, and turns the spacing into the weights of the passes. Those run from the last axis to
// the first, until the transform is told to follow another order.

#include "ops/segment/distance/transform.hpp"
#include "voxpace/distance.hpp"

namespace voxpace::distance_detail {

Transform plan_distance(const Dims& shape, const DistanceOptions& options);
Transform plan_expansion(DType dtype, const Dims& shape, double distance, const DistanceOptions& options);

}  // namespace voxpace::distance_detail
