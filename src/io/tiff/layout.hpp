#pragma once

// A TIFF is a list of pages. A description may say how they form arrays: as ImageJ's lines of key=value, as
// OME's XML or as tifffile's JSON.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/formats.hpp"

namespace voxpace::io {

/// What the pages of one image have in common.
struct PageFormat {
  i64 rows = 0;
  i64 columns = 0;
  i64 samples = 1;
  i64 bits = 1;
  /// TIFF's SampleFormat.
  int sample_format = 1;
  bool is_planar = false;
  bool is_white_zero = false;
  int orientation = 1;

  bool operator==(const PageFormat&) const = default;

  bool is_half() const;
  /// What the samples are read into. That is uint16 for the bits of float16.
  DType dtype() const;
  /// YX, YXC or CYX.
  std::string axes() const;
  Dims shape() const;
  /// Whether an array of this shape is a stack of such pages.
  bool ends(const Dims& whole) const;
  /// For messages.
  std::string text() const;
};

struct Page {
  PageFormat format;
  bool is_thumbnail = false;
  std::string description = {};
  /// A pixel's size in the unit of the resolution tags, and that unit in millimetres.
  double width = no_step;
  double height = no_step;
  double unit = no_step;
};

enum class Dialect : u8 { none, imagej, ome, json };

struct Description {
  Dialect dialect = Dialect::none;
  std::string text = {};
};

/// One of a file's images.
struct Layout {
  /// All but its data and look.
  Image image = {};
  Dims shape = {};
  /// The page that holds each plane. There may be more planes than these.
  std::vector<i64> pages = {};
  std::string note = {};
  /// For a file of this image alone, with its planes in order. Nothing if the file's own would not do.
  std::optional<Description> description = {};
};

/// Throws FileError if the description is damaged, or if the file has several images and none is chosen.
Layout layout_of(std::span<const Page> pages, const Input& input);

/// In the first dialect that can say it all, or in that of the TIFF that the image came from. `wants_ome`
/// rules out the others. The image is a stack of such pages.
Description description_of(const Image& image, const PageFormat& page, bool wants_ome);

}  // namespace voxpace::io
