#pragma once

// Small drawing helpers for --plot. A picture is a dense uint8 host array of shape (rows, columns, 3).

#include <array>
#include <vector>

#include "cli/command.hpp"
#include "voxpace/io/image.hpp"

namespace voxpace::cli {

using Colour = std::array<u8, 3>;

struct Range {
  double low = 0;
  double high = 1;
};

/// Throws now if this name is not a picture's.
void check_plot_name(const Path& path);

Array blank_picture(i64 rows, i64 columns, Colour colour);

/// Does nothing outside the picture.
void set_pixel(const View& picture, i64 y, i64 x, Colour colour);

void fill(const View& picture, i64 top, i64 left, i64 rows, i64 columns, Colour colour);
/// `part` must fit.
void paste(const View& picture, i64 top, i64 left, const View& part);

/// The elements of a host array, in C order.
std::vector<double> values_of(const View& view);

/// The plane through the middle of all axes but the last two, with any colour channels. It points into
/// `image`. A scan with an orientation is turned so that its y axis points up.
View middle_slice(const io::Image& image);

/// The least and greatest finite value of a host array.
Range finite_range(const View& values);

/// A host array of shape (rows, columns) or (rows, columns, channels), from black at `low` to white at
/// `high`.
Array picture_of(const View& plane, Range range);

Array side_by_side(const std::vector<Array>& pictures, Colour paper = {255, 255, 255});

void write_picture(const Path& path, const Array& picture);

}  // namespace voxpace::cli
