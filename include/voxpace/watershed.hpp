#pragma once

#include <cstdint>
#include <optional>

#include "voxpace/array.hpp"
#include "voxpace/context.hpp"

namespace voxpace {

struct WatershedOptions {
  /// Only the samples where this is not zero are flooded. It has the image's shape.
  std::optional<View> mask = {};
  /// Which samples are neighbours, as in LabelOptions.
  std::int64_t connectivity = 1;
  /// Floods from the high values down, as for a distance map.
  bool descending = false;
  /// The axes of one image. Nothing flows along the others.
  AxisChoice axes = {};
};

/// Grows each non-zero marker over the image, lowest values first, until it meets another. The labels have
/// the markers' integer type, and are the same on every device.
///
/// A path from a marker costs the highest level on it, and then the steps since it reached that level. Each
/// sample takes the label of its cheapest neighbour, the first in C order on a tie. Samples that are outside
/// the mask, NaN, or out of every marker's reach get 0.
Array watershed(const Context& context, const View& image, const View& markers,
                const WatershedOptions& options = {});

/// The same, written into the caller's view.
void watershed(const Context& context, const View& image, const View& markers, const View& out,
               const WatershedOptions& options);

}  // namespace voxpace
