#pragma once

#include <vector>

#include "voxpace/array.hpp"
#include "voxpace/context.hpp"

namespace voxpace {

struct DistanceOptions {
  /// The distance between samples: one value for all of `axes`, one for each, or one for each axis.
  std::vector<double> spacing = {1};
  /// The axes that form one image. The others are a batch, and nothing crosses them.
  AxisChoice axes = {};
};

/// The Euclidean distance from each sample to the nearest zero, as float32; infinity in an image with none.
/// The result is where the mask is, in its memory order.
Array distance(const Context& context, const View& mask, const DistanceOptions& options = {});

/// The same, written into the caller's view.
void distance(const Context& context, const View& mask, const View& out, const DistanceOptions& options = {});

/// Gives each zero the nearest label, if one is at most `distance` away. Of labels that are equally near, the
/// smallest wins. The result has the type of `labels`, and is where they are, in their memory order.
Array expand_labels(const Context& context, const View& labels, double distance,
                    const DistanceOptions& options = {});

/// The same, written into the caller's view.
void expand_labels(const Context& context, const View& labels, const View& out, double distance,
                   const DistanceOptions& options = {});

}  // namespace voxpace
