#include "cli/grid.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/fail.hpp"

namespace voxpace::cli {
namespace {

constexpr int space = 3;
// Headers hold float32, and a quaternion magnifies its rounding.
constexpr double tolerance_in_voxels = 0.05;

using Point = std::array<double, space>;

bool is_in_space(char letter) { return letter == 'X' || letter == 'Y' || letter == 'Z'; }

int axes_in_space(const io::Image& image) {
  return static_cast<int>(std::ranges::count_if(image.axes, is_in_space));
}

/// The same image with its time and channel axes first.
io::Image with_space_last(const io::Image& image) {
  Dims order;
  const int rank = image.data.rank() - (image.axes.ends_with("XC") ? 1 : 0);
  if (rank < image.data.rank()) order.push_back(rank);
  for (const bool leads : {true, false}) {
    for (int axis = 0; axis < rank; ++axis) {
      if ((image.axes[axis] == 'T' || image.axes[axis] == 'C') == leads) order.push_back(axis);
    }
  }
  return image.with_axes(order);
}

/// An axis in space, counted from x. An image has one element along those that it lacks.
struct Direction {
  i64 extent = 1;
  i64 stride = 0;
};

Direction direction_of(const io::Image& image, int from_x) {
  if (from_x >= axes_in_space(image)) return {};
  const int axis = image.data.rank() - 1 - from_x;
  return {image.data.shape()[axis], image.data.strides()[axis]};
}

Point place_of(const io::Affine& affine, const Point& voxel) {
  Point place{};
  for (int row = 0; row < space; ++row)
    place[row] = std::inner_product(voxel.begin(), voxel.end(), affine[row].begin(), affine[row][space]);
  return place;
}

/// Which axis of the values each axis of the labels is, and whether it runs the other way.
struct Turn {
  std::array<int, space> axes{0, 1, 2};
  int flips = 0;

  bool is_flipped(int axis) const { return (flips >> axis & 1) != 0; }
};

bool corners_coincide(const io::Image& labels, const io::Affine& of_labels, const io::Image& values,
                      const io::Affine& of_values, const Turn& turn) {
  double finest = std::numeric_limits<double>::infinity();
  for (int axis = 0; axis < space; ++axis) {
    if (direction_of(labels, axis).extent != direction_of(values, turn.axes[axis]).extent) return false;
    const double step = std::hypot(of_labels[0][axis], of_labels[1][axis], of_labels[2][axis]);
    if (step > 0) finest = std::min(finest, step);
  }
  for (int corner = 0; corner < 1 << space; ++corner) {
    Point in_labels{};
    Point in_values{};
    for (int axis = 0; axis < space; ++axis) {
      const auto last = static_cast<double>(direction_of(labels, axis).extent - 1);
      in_labels[axis] = (corner >> axis & 1) * last;
      in_values[turn.axes[axis]] = turn.is_flipped(axis) ? last - in_labels[axis] : in_labels[axis];
    }
    const Point a = place_of(of_labels, in_labels);
    const Point b = place_of(of_values, in_values);
    if (!(std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]) <= tolerance_in_voxels * finest)) return false;
  }
  return true;
}

View turned(const io::Image& labels, const io::Image& values, const Turn& turn) {
  const View& data = values.data;
  const int leading = data.rank() - axes_in_space(values);
  Dims shape(data.shape().begin(), data.shape().begin() + leading);
  Dims strides(data.strides().begin(), data.strides().begin() + leading);
  i64 shift = 0;
  for (int axis = axes_in_space(labels) - 1; axis >= 0; --axis) {
    const auto [extent, stride] = direction_of(values, turn.axes[axis]);
    shape.push_back(extent);
    strides.push_back(turn.is_flipped(axis) ? -stride : stride);
    if (turn.is_flipped(axis)) shift += (extent - 1) * stride;
  }
  return data.with_layout(data.dtype(), shape, strides, shift);
}

/// The values along the axes of the labels, as far as the files' geometries allow.
std::optional<View> aligned(const io::Image& labels, const io::Image& values) {
  if (labels.affine && values.affine) {
    Turn turn;
    do {
      for (turn.flips = 0; turn.flips < 1 << space; ++turn.flips) {
        if (corners_coincide(labels, *labels.affine, values, *values.affine, turn))
          return turned(labels, values, turn);
      }
    } while (std::ranges::next_permutation(turn.axes).found);
    return std::nullopt;
  }
  const bool both_have_sizes = !labels.spacing.empty() && !values.spacing.empty();
  for (int axis = 0; both_have_sizes && axis < std::min(axes_in_space(labels), axes_in_space(values));
       ++axis) {
    const double step = labels.spacing.rbegin()[axis];
    const auto steps = static_cast<double>(direction_of(labels, axis).extent - 1);
    if (std::abs(step - values.spacing.rbegin()[axis]) * steps > tolerance_in_voxels * step)
      return std::nullopt;
  }
  return values.data;
}

bool ends_with(const Dims& shape, const Dims& end) {
  return shape.size() >= end.size() && std::equal(end.begin(), end.end(), shape.end() - end.size());
}

std::string listed(std::span<const double> numbers) {
  std::string text;
  for (const double number : numbers) text += fmt::format("{}{:g}", text.empty() ? "" : ", ", number + 0.0);
  return "(" + text + ")";
}

/// Where x, y and z lead, such as "RAS".
std::string orientation_of(const io::Affine& affine) {
  constexpr std::array<std::string_view, space> ends{"LR", "PA", "IS"};
  std::string letters;
  for (int axis = 0; axis < space; ++axis) {
    const int row = std::ranges::max({0, 1, 2}, {}, [&](int each) { return std::abs(affine[each][axis]); });
    letters += ends[row][affine[row][axis] > 0 ? 1 : 0];
  }
  return letters;
}

std::string geometry_of(const io::Image& image) {
  std::string text = "shape " + to_string(image.data.shape());
  if (!image.spacing.empty()) text += ", spacing " + listed(image.spacing);
  if (const auto& affine = image.affine) {
    text += fmt::format(", orientation {}, affine {} {} {}", orientation_of(*affine), listed((*affine)[0]),
                        listed((*affine)[1]), listed((*affine)[2]));
  }
  return text;
}

}  // namespace

io::Image read_labels(const Path& path) {
  const io::Image image = io::read_image(path);
  const std::size_t channel_axis = image.axes.find('C');
  const i64 channels =
      channel_axis == std::string::npos ? 1 : image.data.shape()[static_cast<int>(channel_axis)];
  if (channels > 1) {
    fail("{} has {} channels, but labels must have one: use a grey or a palette image, or a single layer",
         path.string(), channels);
  }
  // Atlases often carry a time axis of one frame.
  Dims kept;
  for (int axis = 0; axis < image.data.rank(); ++axis) {
    if (image.data.shape()[axis] != 1 || is_in_space(image.axes[axis]) || axes_in_space(image) == 0)
      kept.push_back(axis);
  }
  return with_space_last(image.with_axes(kept));
}

Array read_values_on_grid(const Path& path, const io::Image& labels) {
  const io::Image values = with_space_last(io::read_image(path).in_colour());
  const std::optional<View> view = aligned(labels, values);
  if (!view || !ends_with(view->shape(), labels.data.shape())) {
    fail("the two files do not share a grid, so resample one first. The labels have {}. The values have {}",
         geometry_of(labels), geometry_of(values));
  }
  return values.data.sharing(*view);
}

}  // namespace voxpace::cli
