#pragma once

// What the commands that filter an image share: which axes they filter, and how far along each.

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "cli/inputs/lengths.hpp"
#include "voxpace/border.hpp"

namespace voxpace::cli {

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

}  // namespace voxpace::cli
