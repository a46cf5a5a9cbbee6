#pragma once

#include "voxpace/array.hpp"

namespace voxpace::cli {

/// A dense float32 field [y, x, (u, v)] in the colours of the Middlebury benchmark: hue for the direction,
/// from white at rest to full colour for the longest vector, and black for NaN.
Array picture_of_flow(const View& field);

}  // namespace voxpace::cli
