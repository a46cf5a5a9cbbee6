#pragma once

/// @file
/// How viewers show an image's values.

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "voxpace/standard.hpp"

namespace voxpace::io {

struct Image;

using Rgba = std::array<std::uint8_t, 4>;

/// What the channels are.
enum class Colours : std::uint8_t {
  /// Up to four channels may be taken for grey or RGB, with opacity.
  unstated,
  /// Each is a picture of its own, as a microscope's are.
  grey,
  white_is_zero,
  rgb,
  /// Such as CMYK.
  inks,
};

/// Whether the last channel is opacity, and whether the others have been multiplied by it.
enum class Alpha : std::uint8_t { none, straight, premultiplied };

struct Look {
  Colours colours = Colours::unstated;
  Alpha alpha = Alpha::none;
  /// The colour of each value, if the values are indices.
  std::vector<Rgba> palette = {};
  /// A value per channel that stands for a transparent pixel; empty if there is none.
  std::vector<std::uint16_t> transparent_colour = {};
  /// How many bits the file gave each uint8 value, if under 8; otherwise 0.
  int packed_bits = 0;
  std::string icc_profile = {};
};

/// Whether the channels are red, green and blue, with any opacity, or may be taken for them.
bool is_rgb(const Image& image, std::int64_t channels);

/// The bits to store each value in. A grey picture of 1, 2 or 4 keeps them while its values fit, as in 8 it
/// would look black.
int bits_to_store(const Image& image);

/// The colours of a palette image, with alpha only if one is not opaque; an image with a transparent colour,
/// with alpha. Any other image as it is.
Image in_colour(const Image& image);

/// A picture of under 8 bits, or a bool array, as uint8 from 0 to 255. Any other image as it is.
Image in_eight_bits(const Image& image);
/// What that multiplies values by.
double eight_bit_gain(const Image& image);

/// The same look in plain grey, RGB or a palette, with straight alpha. The image is a dense picture of uint8
/// or uint16, with its channels last. Throws FileError if there is no such look.
Image in_plain_colours(const Image& image);

}  // namespace voxpace::io
