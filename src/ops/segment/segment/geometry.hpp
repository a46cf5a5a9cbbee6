#pragma once

#include <optional>
#include <vector>

#include "core/numbers.hpp"
#include "voxpace/context.hpp"
#include "voxpace/neighbourhood.hpp"

namespace voxpace::segment_detail {

/// An image's axes and spacing. Lengths are in samples of the finest axis.
struct Geometry {
  /// The spacing has no value, one, or one for each axis. Throws ValueError for any other.
  Geometry(const Dims& image_shape, const std::vector<double>& given_spacing);

  double extent(i64 axis) const { return static_cast<double>(shape[static_cast<int>(axis)]); }
  /// The values must be finite, and are not checked. Only those within a field count, if there is one.
  Array smoothed(const Context& context, const View& values, double sigma,
                 const std::optional<Array>& field = {}) const;
  Neighbourhood box(double reach) const;
  /// How many samples of the image a cube of this side holds, if each side holds at least `least`.
  double samples_in_cube(double side, double least = 0) const;

  Dims shape;
  /// Those of more than one sample, and the finest two of them.
  Dims axes;
  Dims plane;
  std::vector<double> spacing;
  /// The finest spacing, in the caller's unit.
  double unit = 1;
  double longest = 1;
};

}  // namespace voxpace::segment_detail
