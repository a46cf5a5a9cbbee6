#include "cli/inputs/image_axes.hpp"

#include "core/fail.hpp"
#include "core/shape.hpp"

namespace voxpace::cli {

io::Image indexed_along(const io::Image& image, char letter, i64 index) {
  return has_axis(image, letter) ? image.indexed(static_cast<int>(image.axes.find(letter)), index) : image;
}

bool may_hold_channels(const io::Image& image, int axis) {
  const Dims& shape = image.data.shape();
  return image.axes[axis] == 'Q' && shape.size() > 2 && shape[axis] > 1 && shape[axis] <= most_channels &&
         !has_axis(image, 'C');
}

Dims axes_in_space(const io::Image& image, const std::filesystem::path& path, const std::vector<i64>& named,
                   std::string_view other_way) {
  const Dims& shape = image.data.shape();
  if (!named.empty()) return checked_axes(Dims(named.begin(), named.end()), shape.size());
  Dims axes;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (may_hold_channels(image, axis)) {
      fail(
          "{} has shape {} and does not say whether axis {} is space or channels: {}list the axes in space "
          "with --axes",
          path.string(), to_string(shape), axis, other_way);
    }
    if (!is_time_or_channel(image.axes[axis])) axes.push_back(axis);
  }
  return axes;
}

std::vector<double> known_steps(const io::Image& image, double millimetres) {
  std::vector<double> steps;
  for (int axis = 0; axis < image.data.rank(); ++axis) {
    const bool is_known = io::is_step(image.step(axis));
    if (!is_known && (image.data.shape()[axis] > 1 || image.data.size() == 1)) return {};
    steps.push_back(is_known ? image.step(axis) / millimetres : 1);
  }
  return steps;
}

}  // namespace voxpace::cli
