#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "voxpace/array.hpp"
#include "voxpace/context.hpp"

namespace voxpace {

/// None of these needs setting.
struct SegmentOptions {
  /// A typical object's width, in the unit of `spacing`. By default it is measured.
  std::optional<double> diameter = {};
  /// No sample dimmer than this belongs to an object, once the background has been levelled to its median.
  /// By default it is found from the image.
  std::optional<double> threshold = {};
  /// Whether the objects are darker than their background.
  bool dark = false;
  /// Whether to separate objects that touch.
  bool split = true;
  /// The fewest samples in an object. By default about a tenth of a typical object's.
  std::optional<std::int64_t> min_size = {};
  /// The distance between samples: one value for all axes, or one for each. By default 1.
  std::vector<double> spacing = {};
};

struct Segmentation {
  /// int32 ids from 1 to `count`, and 0 elsewhere. They are where the image is.
  Array labels;
  /// The number of objects.
  std::int64_t count = 0;
  /// The threshold that was used. It is NaN if none was given and nothing stands out of the noise.
  double threshold = 0;
  /// The typical width that was used, in the unit of `spacing`. It can be NaN in the same way.
  double diameter = 0;
};

/// Finds the bright, roughly convex objects of a picture or a volume, such as nuclei, beads or grains.
/// NaN and infinities count as background. Throws OutOfMemory if the device has no room for the whole image.
Segmentation segment(const Context& context, const View& image, const SegmentOptions& options = {});

}  // namespace voxpace
