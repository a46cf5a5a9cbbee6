#include "voxpace/io/look.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/fail.hpp"
#include "core/numbers.hpp"
#include "voxpace/io/image.hpp"

namespace voxpace::io {
namespace {

constexpr u8 opaque = 255;

/// Room for this many channels of each pixel. The image has either no channels, or has them last.
Image with_channels(const Image& image, DType dtype, i64 channels) {
  const int rank = image.data.rank() - (image.look.transparent_colour.size() > 1 ? 1 : 0);
  Dims kept;
  Dims shape;
  for (int axis = 0; axis < rank; ++axis) {
    kept.push_back(axis);
    shape.push_back(image.data.shape()[axis]);
  }
  kept.push_back(new_axis);
  shape.push_back(channels);
  Image wider = image.with_data(Array(dtype, shape), kept);
  wider.axes.back() = 'C';
  wider.channels.clear();
  wider.look = {.colours = channels >= 3 ? Colours::rgb : Colours::grey,
                .alpha = channels % 2 == 0 ? Alpha::straight : Alpha::none,
                .icc_profile = image.look.icc_profile};
  return wider;
}

template <class T>
Image with_alpha_channel(const Image& keyed) {
  const std::vector<u16>& key = keyed.look.transparent_colour;
  const auto channels = std::ssize(key);
  Image image = with_channels(keyed, dtype_of<T>, channels + 1);
  T* next = image.data.data<T>();
  for (i64 at = 0; at < keyed.data.size(); at += channels) {
    const T* pixel = keyed.data.data<const T>() + at;
    next = std::copy_n(pixel, channels, next);
    *next++ = std::equal(key.begin(), key.end(), pixel) ? 0 : std::numeric_limits<T>::max();
  }
  return image;
}

template <class T>
Image with_plain_values(const Image& image) {
  const Look& look = image.look;
  const bool is_negative = look.colours == Colours::white_is_zero;
  const i64 channels = image.data.rank() == 3 ? image.data.shape().back() : 1;
  const auto most = static_cast<T>((1 << bits_to_store(image)) - 1);
  const std::span<const T> values = image.data.elements<const T>();

  Image plain = image;
  if (sizeof(T) == 1 && is_negative && channels == 1 &&
      std::ranges::all_of(values, [&](T value) { return value == 0 || value == most; })) {
    // A mask keeps its labels, and a palette its look.
    plain.look.palette.assign(most + 1, {0, 0, 0, opaque});
    plain.look.palette[0].fill(opaque);
    plain.look.icc_profile.clear();
    return plain;
  }
  plain.data = Array(dtype_of<T>, image.data.shape());
  const std::span<T> shown = plain.data.elements<T>();
  for (i64 at = 0; at < std::ssize(values); ++at) {
    const i64 last = at - at % channels + channels - 1;
    u32 value = values[at];
    if (at != last || look.alpha == Alpha::none) {
      if (const u32 alpha = values[last]; look.alpha == Alpha::premultiplied && alpha > 0)
        value = std::min<u32>((value * most + alpha / 2) / alpha, most);
      if (is_negative) value = most - value;
    }
    shown[at] = static_cast<T>(value);
  }
  return plain;
}

}  // namespace

bool is_rgb(const Image& image, i64 channels) {
  const Look& look = image.look;
  if (look.colours == Colours::rgb) return channels >= 3;
  return look.colours == Colours::unstated && channels == (look.alpha == Alpha::none ? 3 : 4);
}

int bits_to_store(const Image& image) {
  const int bits = image.look.packed_bits;
  const bool stays_packed = std::has_single_bit(static_cast<unsigned>(bits)) && image.look.palette.empty() &&
                            image.extent_along('C') == 1 &&
                            std::ranges::max(image.data.elements<const u8>()) < 1 << bits;
  return stays_packed ? bits : static_cast<int>(8 * size_of(image.data.dtype()));
}

Image in_colour(const Image& image) {
  if (!image.look.transparent_colour.empty()) {
    return image.data.dtype() == DType::uint16 ? with_alpha_channel<u16>(image)
                                               : with_alpha_channel<u8>(image);
  }
  const std::vector<Rgba>& palette = image.look.palette;
  if (palette.empty()) return image;
  const i64 channels =
      std::ranges::any_of(palette, [](const Rgba& each) { return each[3] != opaque; }) ? 4 : 3;
  Image coloured = with_channels(image, DType::uint8, channels);
  u8* next = coloured.data.data<u8>();
  for (const u8 index : image.data.elements<const u8>())
    next = std::copy_n(palette.at(index).begin(), channels, next);
  return coloured;
}

double eight_bit_gain(const Image& image) {
  const int bits = image.data.dtype() == DType::boolean ? 1 : image.look.packed_bits;
  return bits == 0 || !image.look.palette.empty() ? 1 : 255.0 / ((1 << bits) - 1);
}

Image in_eight_bits(const Image& image) {
  const double gain = eight_bit_gain(image);
  if (gain == 1) return image;
  const auto widen = [&](unsigned value) {
    return static_cast<u8>(std::min(std::lround(value * gain), 255L));
  };
  Image wide = image.with_data(Array(DType::uint8, image.data.shape()));
  std::transform(image.data.data<const u8>(), image.data.data<const u8>() + image.data.size(),
                 wide.data.data<u8>(), widen);
  for (const u16 level : image.look.transparent_colour) wide.look.transparent_colour.push_back(widen(level));
  return wide;
}

Image in_plain_colours(const Image& image) {
  const Look& look = image.look;
  const i64 channels = image.data.rank() == 3 ? image.data.shape().back() : 1;
  if (look.colours == Colours::inks)
    fail<FileError>("PNG cannot hold inks, such as CMYK: write .tif instead");
  if (look.colours != Colours::unstated && look.alpha == Alpha::none && channels % 2 == 0)
    fail<FileError>("PNG would show the last of these {} channels as opacity: write .tif instead", channels);
  if (look.colours != Colours::white_is_zero && look.alpha != Alpha::premultiplied) return image;
  return image.data.dtype() == DType::uint16 ? with_plain_values<u16>(image) : with_plain_values<u8>(image);
}

}  // namespace voxpace::io
