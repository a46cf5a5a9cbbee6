#pragma once

// Options that give a length, or another value, for each axis.

#include <string>
#include <string_view>
#include <vector>

#include "core/fail.hpp"
#include "core/numbers.hpp"
#include "voxpace/io/image.hpp"

namespace voxpace::cli {

/// The choices of --unit.
inline std::vector<std::string> length_units() { return {"nm", "um", "mm", "cm"}; }

/// A number of samples, such as "2", or a length, such as "3mm" or "0.5um".
struct Length {
  double value = 0;
  /// Empty for samples.
  std::string unit;
};

/// An option that says how far a filter reaches: one value for all axes, or one each.
struct Lengths {
  /// Throws UsageError for a text that is no Length. `neutral_value` is the one that leaves an axis alone.
  Lengths(std::string_view option, const std::vector<std::string>& texts, int neutral_value);

  std::string flag;
  /// All that have a unit have the same.
  std::vector<Length> values;
  int neutral;
};

/// One value for each of `axes`, from one for all, one for each, or one for each axis of the image.
template <class T>
std::vector<T> spread(std::string_view flag, const std::vector<T>& values, const Dims& axes,
                      const io::Image& image) {
  if (std::ssize(values) == axes.size()) return values;
  if (values.size() != 1 && std::ssize(values) != image.data.rank()) {
    fail("{} has {} values, but the axes are {}, of which {} are filtered", flag, values.size(), image.axes,
         axes.size());
  }
  std::vector<T> each;
  for (const i64 axis : axes) each.push_back(values[values.size() == 1 ? 0 : axis]);
  return each;
}

}  // namespace voxpace::cli
