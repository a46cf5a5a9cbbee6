#include "cli/inputs/image_axes.hpp"

#include "core/fail.hpp"
#include "core/shape.hpp"

namespace voxpace::cli {

Dims axes_in_space(const io::Image& image, const std::filesystem::path& path, const std::vector<i64>& named) {
  constexpr i64 most_channels = 4;
  const Dims& shape = image.data.shape();
  if (!named.empty()) return checked_axes(Dims(named.begin(), named.end()), shape.size());
  Dims axes;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const char letter = image.axes[axis];
    if (letter == 'Q' && shape.size() > 2 && shape[axis] > 1 && shape[axis] <= most_channels) {
      fail(
          "{} has shape {} and does not say whether axis {} is space or channels: list the axes in space "
          "with --axes",
          path.string(), to_string(shape), axis);
    }
    if (letter != 'C' && letter != 'T') axes.push_back(axis);
  }
  return axes;
}

}  // namespace voxpace::cli
