#pragma once

#include <optional>
#include <vector>

#include "voxpace/array.hpp"
#include "voxpace/compare.hpp"
#include "voxpace/context.hpp"

namespace voxpace {

struct PeakOptions {
  /// How far a peak hides others along an axis, in the unit of `spacing`: one for all of `axes`, or one each.
  std::vector<double> min_distance = {1};
  /// Peaks are above this. By default it is the least sample of each image.
  std::optional<Number> threshold = {};
  /// Samples where it is 0 are left out. It is broadcast to the input's shape.
  std::optional<View> mask = {};
  /// The axes that form one image. The others are a batch.
  AxisChoice axes = {};
  /// The distance between samples. It may also hold one value per array axis.
  std::vector<double> spacing = {1};
};

/// The coordinates of the local maxima: the samples that are above the threshold, and higher than every
/// other within `min_distance` along each axis.
/// Of equal values, the first in C order wins. NaN is left out, and peaks at a border count.
///
/// The result is int64, with a row for each peak in C order and a column for each axis of the input. It is
/// where the input is, and the same on every device.
Array peaks(const Context& context, const View& input, const PeakOptions& options = {});

}  // namespace voxpace
