#pragma once

#include <cmath>
#include <limits>
#include <string_view>

#include "voxpace/standard.hpp"

namespace voxpace::io {

/// The step along an axis that has none, such as that of channels.
inline constexpr double no_step = std::numeric_limits<double>::quiet_NaN();

inline bool is_step(double step) { return std::isfinite(step) && step > 0; }

/// A unit of length in millimetres, however it is spelt: "um", "Microns", "micrometre". no_step for any other
/// word.
double millimetres_in(std::string_view unit);

/// The same for a unit of time, in seconds.
double seconds_in(std::string_view unit);

}  // namespace voxpace::io
