#include "voxpace/io/image.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/numbers.hpp"

namespace voxpace::io {
namespace {

constexpr int space = 3;

Dims all_axes(int rank) {
  Dims axes = Dims::filled(rank, 0);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

/// The columns of the axes that are `kept` come first. Both lists are of axes in space, fastest first.
Affine with_columns_of(const Affine& affine, const Dims& before, const Dims& kept) {
  const auto place = [&](int column) {
    return std::pair(column < before.size() ? std::ranges::find(kept, before[column]) : kept.end(), column);
  };
  std::array<int, space> columns{0, 1, 2};
  std::ranges::sort(columns, {}, place);
  Affine moved = affine;
  for (int row = 0; row < space; ++row) {
    for (int column = 0; column < space; ++column) moved[row][column] = affine[row][columns[column]];
  }
  return moved;
}

/// The same values, or others like them, along some of an image's axes.
Image along(const Image& image, Array values, const Dims& kept) {
  Image moved = image;
  moved.data = std::move(values);
  if (kept == all_axes(image.data.rank())) return moved;

  moved.axes.clear();
  moved.spacing.clear();
  for (const i64 axis : kept) {
    moved.axes += axis == new_axis ? 'Q' : image.axes.at(axis);
    moved.spacing.push_back(axis == new_axis ? no_step : image.step(static_cast<int>(axis)));
  }
  if (std::ranges::none_of(moved.spacing, is_step)) moved.spacing.clear();

  Dims kept_space;
  for (const i64 axis : moved.space_axes()) kept_space.push_back(kept[static_cast<int>(axis)]);
  if (image.affine) moved.affine = with_columns_of(*image.affine, image.space_axes(), kept_space);
  if (kept_space.empty()) moved.affine.reset();
  if (moved.axes.find('T') == std::string::npos) moved.start_time = 0;
  if (moved.extent_along('C') != image.extent_along('C')) {
    moved.channels.clear();
    moved.look = {};
  }
  moved.source.has_same_axes = false;
  moved.source.has_same_space &= kept_space == image.space_axes();
  return moved;
}

}  // namespace

double step_of(const Affine& affine, int column) {
  return std::sqrt(std::pow(affine[0][column], 2) + std::pow(affine[1][column], 2) +
                   std::pow(affine[2][column], 2));
}

double determinant(const Affine& affine) {
  const auto& [a, b, c] = affine;
  return a[0] * (b[1] * c[2] - b[2] * c[1]) - a[1] * (b[0] * c[2] - b[2] * c[0]) +
         a[2] * (b[0] * c[1] - b[1] * c[0]);
}

double Image::step_along(char letter) const {
  const std::size_t axis = axes.find(letter);
  return axis == std::string::npos ? no_step : step(static_cast<int>(axis));
}

i64 Image::extent_along(char letter) const {
  const std::size_t axis = axes.find(letter);
  return axis == std::string::npos ? 1 : data.shape()[static_cast<int>(axis)];
}

Dims Image::space_axes() const {
  Dims found;
  for (i64 axis = std::ssize(axes) - 1; axis >= 0 && found.size() < space; --axis) {
    if (is_in_space(axes[axis])) found.push_back(axis);
  }
  return found;
}

bool Image::has_channel_names() const {
  return std::ranges::any_of(channels, [](const Channel& channel) { return !channel.name.empty(); });
}

Image Image::with_data(Array values) const { return with_data(std::move(values), all_axes(data.rank())); }

Image Image::with_data(Array values, const Dims& kept) const {
  Image image = along(*this, std::move(values), kept);
  image.stored_dtype.reset();
  // These give a meaning to exact values.
  image.look.palette.clear();
  image.look.transparent_colour.clear();
  image.look.packed_bits = 0;
  return image;
}

Image Image::with_other_quantity(Array values) const {
  Image image = with_data(std::move(values));
  image.value_unit.clear();
  image.look = {.colours = look.colours == Colours::grey ? Colours::grey : Colours::unstated};
  image.source.has_same_quantity = false;
  return image;
}

Image Image::with_axes(const Dims& order) const {
  Dims shape;
  Dims strides;
  for (const i64 axis : order) {
    shape.push_back(axis == new_axis ? 1 : data.shape()[static_cast<int>(axis)]);
    strides.push_back(axis == new_axis ? 0 : data.strides()[static_cast<int>(axis)]);
  }
  return along(*this, data.sharing(data.with_layout(data.dtype(), shape, strides)), order);
}

Image Image::in_order_of(std::string_view letters) const {
  Dims named;
  for (const char letter : letters) {
    if (letter != 'Q' && std::ranges::count(letters, letter) == 1 && std::ranges::count(axes, letter) == 1)
      named.push_back(static_cast<i64>(axes.find(letter)));
  }
  Dims places = named;
  std::ranges::sort(places);
  Dims order = all_axes(data.rank());
  for (int i = 0; i < named.size(); ++i) order[static_cast<int>(places[i])] = named[i];
  return with_axes(order);
}

Image Image::indexed(int axis, i64 index) const {
  Dims kept;
  for (const i64 each : all_axes(data.rank())) {
    if (each != axis) kept.push_back(each);
  }
  Image moved = *this;
  const Dims in_space = space_axes();
  if (const auto column = std::ranges::find(in_space, axis) - in_space.begin();
      moved.affine && column < in_space.size()) {
    for (auto& row : *moved.affine) row[space] += static_cast<double>(index) * row[column];
  }
  Image image = along(moved, data.sharing(data.indexed(axis, index)), kept);
  if (!channels.empty() && axes.find('C') == static_cast<std::size_t>(axis))
    image.channels = {channels.at(index)};
  return image;
}

Image Image::with_channels_last() const {
  return axes == "CYX" && look.palette.empty() ? with_axes({1, 2, 0}) : *this;
}

}  // namespace voxpace::io
