#include "cli/inputs/filter_axes.hpp"

#include <algorithm>

#include "cli/inputs/image_axes.hpp"
#include "core/fail.hpp"
#include "core/shape.hpp"

namespace voxpace::cli {

void FilterAxesOptions::declare(Arguments& arguments) {
  arguments.optional("--mode", &modes_, "The border: reflect (default), mirror, nearest, wrap or constant");
  arguments.optional("--cval", &cval, "The value beyond a constant border");
  arguments.optional("--axes", &axes_,
                     "The axes to filter, slowest first from 0; by default all but channels and time");
  arguments.optional("--spacing", &spacing_,
                     "The distance between samples, in place of the file's, in the unit of the lengths");
}

void FilterAxesOptions::require_known_axes(const io::Image& image, const Path& path, const Lengths& lengths,
                                           bool differentiates) const {
  const Dims& shape = image.data.shape();
  const bool changes_lone_samples = differentiates || std::ranges::count(modes_, "constant") > 0;
  const std::string given = fmt::format("{}{}", lengths.values.front().value, lengths.values.front().unit);
  std::string doubtful;
  std::string example;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const bool is_short = image.axes[axis] == 'Q' && shape[axis] <= most_channels;
    if (is_short && (shape[axis] > 1 || changes_lone_samples) && doubtful.empty())
      doubtful = std::to_string(axis);
    example += axis > 0 ? "," : "";
    example += is_short || is_time_or_channel(image.axes[axis]) ? std::to_string(lengths.neutral) : given;
  }
  if (shape.size() == 1 || doubtful.empty()) return;
  fail(
      "{} has shape {} and does not say whether axis {} is space or channels: give a value for each axis, "
      "such as {} {} to keep channels apart, or list the axes to filter with --axes",
      path.string(), to_string(shape), doubtful, lengths.flag, example);
}

FilteredAxes FilterAxesOptions::choose(const io::Image& image, const Path& path, const Lengths& lengths,
                                       bool differentiates) const {
  const int rank = image.data.rank();
  FilteredAxes chosen{.axes = checked_axes(Dims(axes_.begin(), axes_.end()), rank)};
  if (axes_.empty()) {
    const Length& first = lengths.values.front();
    if (lengths.values.size() == 1 && first.value > (first.unit.empty() ? lengths.neutral : 0))
      require_known_axes(image, path, lengths, differentiates);
    for (int axis = 0; axis < rank; ++axis) {
      if (std::ssize(lengths.values) == rank || !is_time_or_channel(image.axes[axis]))
        chosen.axes.push_back(axis);
    }
  }
  chosen.lengths = spread(lengths.flag, lengths.values, chosen.axes, image);
  chosen.spacing = spread("--spacing", spacing_.empty() ? std::vector{1.0} : spacing_, chosen.axes, image);
  for (const std::string& name : spread("--mode", modes_, chosen.axes, image))
    chosen.mode.push_back(border_mode_named(name));

  for (int i = 0; i < chosen.axes.size() && spacing_.empty(); ++i) {
    const auto axis = static_cast<int>(chosen.axes[i]);
    auto& [value, unit] = chosen.lengths[i];
    if (!unit.empty() && image.data.shape()[axis] == 1 && !io::is_step(image.step(axis))) value = 0;
    if (unit.empty() || value == 0) continue;
    if (!io::is_step(image.step(axis)) || is_time_or_channel(image.axes[axis])) {
      fail("{0} is in {1}, but {2} gives axis {3} no spacing in {1}: add --spacing, or give {4} in samples",
           lengths.flag, unit, path.string(), axis, lengths.flag.substr(2));
    }
    chosen.spacing[i] = image.step(axis) / io::millimetres_in(unit);
  }
  return chosen;
}

}  // namespace voxpace::cli
