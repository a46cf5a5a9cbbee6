#include "cli/plots/picture.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "storage/atomic_file.hpp"

namespace voxpace::cli {
namespace {

constexpr i64 rgb = 3;

}  // namespace

std::vector<double> values_of(const View& view) {
  const Array dense = Context().to_host(view);
  return visit_dtype(dense.dtype(), [&]<class T>(T) {
    return std::vector<double>(dense.data<const T>(), dense.data<const T>() + dense.size());
  });
}

void check_plot_name(const Path& path) {
  if (!io::is_picture_name(path)) {
    fail<FileError>("{}: plots are written as PNG, so the name should end in .png", path.string());
  }
  check_output_place(path);
}

Array blank_picture(i64 rows, i64 columns, Colour colour) {
  Array picture(DType::uint8, {rows, columns, rgb});
  for (i64 pixel = 0; pixel < rows * columns; ++pixel)
    std::copy_n(colour.begin(), rgb, picture.data<u8>() + pixel * rgb);
  return picture;
}

void set_pixel(const View& picture, i64 y, i64 x, Colour colour) {
  if (y < 0 || y >= picture.shape()[0] || x < 0 || x >= picture.shape()[1]) return;
  std::copy_n(colour.begin(), rgb, picture.data<u8>() + (y * picture.shape()[1] + x) * rgb);
}

void fill(const View& picture, i64 top, i64 left, i64 rows, i64 columns, Colour colour) {
  for (i64 y = top; y < top + rows; ++y) {
    for (i64 x = left; x < left + columns; ++x) set_pixel(picture, y, x, colour);
  }
}

void paste(const View& picture, i64 top, i64 left, const View& part) {
  Context().copy(part, picture.sliced(0, top, top + part.shape()[0]).sliced(1, left, left + part.shape()[1]));
}

View middle_slice(const io::Image& image) {
  View plane = image.data;
  if (plane.size() == 0) fail("an array of shape {} has nothing to plot", to_string(plane.shape()));
  const int plane_rank = image.axes.ends_with("XC") ? 3 : 2;
  while (plane.rank() > plane_rank) plane = plane.indexed(0, plane.shape()[0] / 2);
  if (plane.rank() < 2) plane = plane.reshaped({1, plane.size()});
  return image.affine ? plane.flipped(0) : plane;
}

Range finite_range(const View& values) {
  Range range{std::numeric_limits<double>::infinity(), -std::numeric_limits<double>::infinity()};
  for (const double value : values_of(values)) {
    if (std::isfinite(value)) range = {std::min(range.low, value), std::max(range.high, value)};
  }
  return range.low <= range.high ? range : Range{};
}

Array picture_of(const View& plane, Range range) {
  const i64 channels = plane.rank() == 3 ? plane.shape()[2] : 1;
  const std::vector<double> values = values_of(plane);
  Array picture(DType::uint8, {plane.shape()[0], plane.shape()[1], rgb});
  for (i64 i = 0; i < picture.size(); ++i) {
    const double value = values[i / rgb * channels + (channels >= rgb ? i % rgb : 0)];
    const double level = (value - range.low) / (range.high - range.low);
    picture.data<u8>()[i] = level > 0 ? static_cast<u8>(std::lround(255 * std::min(level, 1.0))) : 0;
  }
  return picture;
}

Array side_by_side(const std::vector<Array>& pictures, Colour paper) {
  constexpr i64 gap = 4;
  i64 rows = 0;
  i64 columns = -gap;
  for (const Array& picture : pictures) {
    rows = std::max(rows, picture.shape()[0]);
    columns += picture.shape()[1] + gap;
  }
  Array joined = blank_picture(rows, columns, paper);
  i64 left = 0;
  for (const Array& picture : pictures) {
    paste(joined, 0, left, picture);
    left += picture.shape()[1] + gap;
  }
  return joined;
}

void write_picture(const Path& path, const Array& picture) {
  check_plot_name(path);
  io::write_image(path, {.data = picture, .axes = "YXC"});
}

}  // namespace voxpace::cli
