#pragma once

// A TIFF is a list of pages. The first page's description may say how they form an array: as ImageJ's lines
// of key=value, as OME's XML or as tifffile's JSON.

#include <string>
#include <string_view>
#include <vector>

#include "io/image.hpp"
#include "io/metadata/units.hpp"

namespace voxpace::io {

/// What the tags of a TIFF say.
struct TiffPages {
  i64 count = 1;
  /// Of one page: YX, YXC or CYX.
  Dims shape;
  std::string axes;
  /// A pixel's size in the unit of the resolution tags, and that unit in millimetres.
  double width = no_step;
  double height = no_step;
  double unit = no_step;
};

struct TiffLayout {
  Dims shape;
  /// As in Image.
  std::string axes;
  std::vector<double> spacing = {};
  /// The place of each page among the array's planes. Empty if they are in order.
  std::vector<i64> plane_of_page = {};
  /// Whether a palette only tints measured values for display.
  bool is_palette_a_tint = false;
};

/// The layout has every page, but may claim more. Throws FileError if the description is damaged.
TiffLayout parse_tiff_description(std::string_view description, const TiffPages& pages);

/// The unit, in millimetres, that an ImageJ description of this image names.
double imagej_unit(const Image& image);

/// In the first of ImageJ's, OME's and tifffile's forms that can say it all. `wants_ome` rules out the
/// others. `samples` is the extent of the last axis if that lies within a pixel, and otherwise 0.
std::string tiff_description_of(const Image& image, i64 samples, bool wants_ome);

}  // namespace voxpace::io
