#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "voxpace/array.hpp"
#include "voxpace/border.hpp"

namespace voxpace {

/// The samples around each one that a filter looks at. Give one of `size`, `radius` and `footprint`.
/// Each list holds one value for all of `axes`, or one for each in the same order.
struct Neighbourhood {
  /// A box of this many samples, whatever the spacing.
  std::vector<std::int64_t> size = {};
  /// The samples within this distance, in the unit of `spacing`. Different radii make an ellipsoid.
  std::vector<double> radius = {};
  /// The elements that are not 0 of a host array, which has one axis for each of `axes`.
  std::optional<View> footprint = {};
  /// What lies beyond the borders.
  std::vector<BorderMode> mode = {BorderMode::reflect};
  /// The value beyond a `constant` border. For integers, its fraction is dropped.
  double cval = 0;
  /// As in SciPy: element `extent / 2 + origin` of the neighbourhood lies on the sample.
  std::vector<std::int64_t> origin = {0};
  /// The axes to filter; by default all.
  AxisChoice axes = {};
  /// The distance between samples. It may also hold one value per array axis.
  std::vector<double> spacing = {1};
};

}  // namespace voxpace
