#include "cli/inputs/film.hpp"

#include <algorithm>
#include <string>

#include "cli/inputs/image_axes.hpp"
#include "core/fail.hpp"
#include "core/shape.hpp"

namespace voxpace::cli {
namespace {

i64 rank_in_space(const io::Image& image) {
  return std::ssize(image.axes) - std::ranges::count_if(image.axes, is_time_or_channel);
}

/// Drops unnamed axes of one sample, if there are more than a volume has.
io::Image without_spare_axes(io::Image image) {
  if (rank_in_space(image) <= 3) return image;
  for (int axis = image.data.rank() - 1; axis >= 0 && rank_in_space(image) > 2; --axis) {
    if (image.axes[axis] == 'Q' && image.data.shape()[axis] == 1) image = image.indexed(axis, 0);
  }
  return image;
}

}  // namespace

io::Image as_film(io::Image image, const std::filesystem::path& path, const std::vector<i64>& axes,
                  bool picks_channel) {
  const Dims& shape = image.data.shape();
  const std::string given = image.axes;
  std::string& letters = image.axes;
  const Dims listed = checked_axes(Dims(axes.begin(), axes.end()), shape.size());
  for (int axis = 0; picks_channel && axis < shape.size(); ++axis) {
    const bool is_listed = !axes.empty() && std::ranges::count(listed, axis) > 0;
    if (!is_listed && may_hold_channels(image, axis)) letters[axis] = 'C';
  }
  const Dims in_space = axes_in_space(image, path, axes, "choose a channel with --channel, or ");
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (std::ranges::count(in_space, axis) == 0) {
      if (letters[axis] != 'C') letters[axis] = 'T';
    } else if (!axes.empty() && !io::is_in_space(letters[axis])) {
      letters[axis] = 'Q';
    }
  }
  const i64 in_image = rank_in_space(without_spare_axes({image.data, letters}));
  if (in_image < 2 || in_image > 3 || std::ranges::count(letters, 'T') > 1 ||
      std::ranges::count(letters, 'C') > 1) {
    fail(
        "{} has axes {} and shape {}, but needs 2 or 3 in space, with at most one of time and one of "
        "channels: list those in space with --axes",
        path.string(), letters, to_string(shape));
  }
  for (int axis = 0; axis < std::ssize(image.spacing); ++axis) {
    if (letters[axis] != given[axis]) image.spacing[axis] = io::no_step;
  }
  if (letters != given) image.source.has_same_axes = false;
  return image;
}

io::Image frame_of(const io::Image& film, i64 frame) {
  return without_spare_axes(indexed_along(film, 'T', frame));
}

}  // namespace voxpace::cli
