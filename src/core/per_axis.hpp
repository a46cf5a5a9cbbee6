#pragma once

// Options that hold one value for all of an operation's axes, or one for each.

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

}  // namespace voxpace
