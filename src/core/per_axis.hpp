#pragma once

// Options that hold one value for all of an operation's axes, or one for each.

#include <cmath>
#include <string_view>
#include <vector>

#include "core/fail.hpp"
#include "core/shape.hpp"

namespace voxpace {

/// One value for each of `axes`. Throws ValueError, naming the option, for any other number of values.
template <class T>
std::vector<T> one_per_axis(std::string_view name, const std::vector<T>& values, const Dims& axes) {
  if (values.size() == 1) return std::vector<T>(axes.size(), values.front());
  if (std::ssize(values) != axes.size()) {
    fail("{} has {} values for the {} axes {}: give one for all, or one each", name, values.size(),
         axes.size(), to_string(axes));
  }
  return values;
}

/// The same for a spacing, which must be above 0, and may instead list all `rank` axes of the array.
inline std::vector<double> spacing_per_axis(const std::vector<double>& spacing, const Dims& axes, int rank) {
  for (const double step : spacing) {
    if (!std::isfinite(step) || step <= 0) fail("spacing must be finite and above 0, not {}", step);
  }
  if (axes.size() == rank || std::ssize(spacing) != rank) return one_per_axis("spacing", spacing, axes);
  std::vector<double> chosen;
  for (const i64 axis : axes) chosen.push_back(spacing[axis]);
  return chosen;
}

}  // namespace voxpace
