#pragma once

// Coloured outlines of labels over their image.

#include <optional>
#include <string>
#include <vector>

#include "cli/plots/picture.hpp"

namespace voxpace::cli {

struct Overlay {
  /// With up to three axes. Further ones are shown at their middle.
  io::Image labels;
  /// Host arrays of the labels' shape. One is shown in grey and several in colours. With none, the labels are
  /// filled.
  std::vector<View> channels = {};
  i64 background = 0;
  /// Where a volume is cut: along its first axis, or along each. By default through the middle.
  std::vector<i64> slice = {};
};

inline constexpr auto slice_help =
    "Where --plot cuts a volume: an index along its first axis, or one along each";

/// A picture's one plane, or three orthogonal slices of a volume, in their true proportions. The longest side
/// is enlarged or reduced to lie between these lengths.
Array draw_overlay(const Overlay& overlay, i64 least_side = 512, i64 most_side = 2048);

struct Thumbnail {
  Array picture;
  std::string caption;
};

Array contact_sheet(const std::vector<Thumbnail>& thumbnails);

}  // namespace voxpace::cli
