#pragma once

// The three kinds of description, and what they share.

#include "io/tiff/layout.hpp"

namespace voxpace::io {

/// In millimetres and seconds.
struct Steps {
  double x = no_step;
  double y = no_step;
  double z = no_step;
  double t = no_step;

  std::vector<double> along(std::string_view letters) const;
};

/// Pages along the given axes, less those of one element.
Layout stacked(const PageFormat& page, std::string_view letters, const Dims& extents, const Steps& steps);

/// A stack of `count` pages that no description explains.
Layout plain_stack(const Page& first, i64 count);

/// 1 if `text` is empty. `name` is for the error.
i64 extent_in(std::string_view text, std::string_view name);

/// An image as pages along some of the axes T, Z and C.
struct Hyperstack {
  const Image& image;
  const PageFormat& page;
  /// The axes before those of a page.
  std::string letters;

  i64 extent(char letter) const;
  i64 pages() const { return extent('T') * extent('Z') * extent('C'); }
};

Layout parse_imagej(const Page& first, i64 count);
/// Turns the stored codes into the values that ImageJ shows.
void apply_imagej_calibration(Image& image, std::string_view description);
/// Adds the channels' names and colours from ImageJ's private tags: their bytes, and the size of each block.
void apply_imagej_blocks(Image& image, std::string_view bytes, std::span<const u32> sizes);
/// The unit, in millimetres, that a new description of this image names.
double imagej_unit(const Image& image);
std::string imagej_description(const Hyperstack& stack);

/// Nothing if the XML describes no image.
std::optional<Layout> parse_ome(std::span<const Page> pages, const Input& input);
std::string ome_description(const Hyperstack& stack);
/// The description that parse_ome gave, for values of this type.
std::string with_ome_type(std::string_view description, DType dtype);

/// Whether tifffile's description makes this the first of several pages along a named axis. Joined to the
/// pages before, its channels or times would pass for more planes.
bool begins_named_stack(const Page& page);
Layout parse_json(const Page& first, i64 count);
std::string json_description(const Image& image, const PageFormat& page);

}  // namespace voxpace::io
