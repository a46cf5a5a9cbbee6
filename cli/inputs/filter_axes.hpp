#pragma once

// What the commands that filter an image share: which axes they filter, and how far along each.

#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"
#include "core/fail.hpp"
#include "voxpace/border.hpp"

namespace voxpace::cli {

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

/// Each list has a value for each of the axes.
struct FilteredAxes {
  Dims axes;
  std::vector<Length> lengths;
  /// From --spacing; else the file's, in the unit of a length that has one; else 1.
  std::vector<double> spacing;
  std::vector<BorderMode> mode;
};

/// The options --mode, --cval, --axes and --spacing.
class FilterAxesOptions {
 public:
  void declare(Arguments& arguments);

  /// The axes are those that were named; else all, if there is a length for each; else those in space. One
  /// length for all is refused where an axis may hold channels, which it would mix. Only a constant border or
  /// a derivative changes anything along an axis of one sample.
  FilteredAxes choose(const io::Image& image, const Path& path, const Lengths& lengths,
                      bool differentiates) const;

  double cval = 0;

 private:
  void require_known_axes(const io::Image& image, const Path& path, const Lengths& lengths,
                          bool differentiates) const;

  std::vector<std::string> modes_{"reflect"};
  std::vector<i64> axes_;
  std::vector<double> spacing_;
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
