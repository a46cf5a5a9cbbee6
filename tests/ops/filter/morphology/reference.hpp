#pragma once

#include "voxpace/morphology.hpp"

namespace voxpace::test {

/// The minimum or maximum filter of a dense host array, one offset after another. The neighbourhood has
/// a value for each of its axes in every list that it uses. A box goes one axis at a time.
Array plain_extremes(const View& input, const Neighbourhood& neighbourhood, bool is_maximum);

}  // namespace voxpace::test
