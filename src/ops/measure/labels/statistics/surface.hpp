#pragma once

// Crofton's formula gives a surface from the number of times that lines cross it. The lines here join each
// pixel to half of its neighbours, and an exit is such a step that leaves the label or the image. Steps along
// the same set of axes are of one direction, whose number is that set as bits, less one.

#include <span>
#include <vector>

#include "exec/slabs.hpp"

namespace voxpace::labels_detail {

#include "ops/measure/labels/statistics/surface.h"

/// Labels on a job's device, with a halo of one pixel wherever the image goes on.
struct PaddedLabels {
  /// The parts of an image must all be dense, so that they choose the same half of the neighbours.
  PaddedLabels(const View& padded, const Section& core);

  /// The core.
  View keys;
  SurfaceGeometry geometry{};
};

/// The surface that one exit stands for, in each direction.
std::vector<f64> exit_weights(std::span<const f64> spacing);

}  // namespace voxpace::labels_detail
