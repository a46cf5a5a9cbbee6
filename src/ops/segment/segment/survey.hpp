#pragma once

// The first look of `segment`: whether an image has objects, and how large and bright they are.

#include <optional>
#include <vector>

#include "ops/segment/segment/geometry.hpp"
#include "runtime/job.hpp"

namespace voxpace::segment_detail {

/// A part of the progress. There are forty in a call, and a survey takes five.
inline constexpr double step = 1.0 / 40;

/// In deviations of the noise: what it never reaches.
inline constexpr double certain = 6;

/// An image without its hot pixels.
struct Brightness {
  /// The deviation of the noise that is left after smoothing.
  double noise_after(const Geometry& geometry, double sigma) const;

  Array values;
  /// Where there are samples to measure, if some are padding or NaN. Those would pass for the background.
  std::optional<Array> field;
  /// The values on the lattice, which are NaN outside the field.
  std::vector<double> lattice;
  /// From the lowest percent of those to the highest.
  double range = 0;
  /// Of white noise in the image as it came.
  double noise = 0;
  bool is_median = true;
};

struct Debris {
  /// A brightness that only debris reaches.
  double level;
  /// The field without the debris and its glow.
  Array rest;
};

struct Survey {
  /// A height above the background that parts the objects from it.
  double contrast;
  double radius;
  std::optional<Debris> debris = {};
};

/// Nothing if no object stands out. A radius that is given is kept.
std::optional<Survey> survey(Job& job, const Geometry& geometry, const Brightness& brightness,
                             std::optional<double> radius);

}  // namespace voxpace::segment_detail
