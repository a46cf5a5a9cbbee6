#pragma once

// Options that hold one value for all of an operation's axes, or one for each.

#include <string_view>
#include <vector>

#include "core/fail.hpp"
#include "core/option_checks.hpp"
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

/// The same for a spacing, which must be above 0, and may instead list every axis of the array.
inline std::vector<double> spacing_per_axis(const std::vector<double>& spacing, const Dims& axes,
                                            const Dims& shape) {
  for (const double step : spacing) check_finite_positive("spacing", step);
  if (spacing.size() == 1 || std::ssize(spacing) == axes.size())
    return one_per_axis("spacing", spacing, axes);
  if (std::ssize(spacing) != shape.size()) {
    fail("spacing has {} values for the {} axes {} of shape {}: give one for all, or one each",
         spacing.size(), axes.size(), to_string(axes), to_string(shape));
  }
  std::vector<double> chosen;
  for (const i64 axis : axes) chosen.push_back(spacing[axis]);
  return chosen;
}

/// The spacing along every axis, from an option that is empty unless it was given.
inline std::vector<double> spacing_of_all_axes(const std::vector<double>& spacing, const Dims& shape) {
  return spacing_per_axis(spacing.empty() ? std::vector{1.0} : spacing, checked_axes({}, shape.size()),
                          shape);
}

}  // namespace voxpace
