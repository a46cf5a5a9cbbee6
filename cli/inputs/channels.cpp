#include "cli/inputs/channels.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/fail.hpp"
#include "voxpace/changes.hpp"

namespace voxpace::cli {
namespace {

bool are_equal(const View& a, const View& b) { return changed_indices(Context(), a, b).size() == 0; }

bool is_constant(const View& plane) {
  return are_equal(plane, plane.with_layout(plane.dtype(), plane.shape(), Dims::filled(plane.rank(), 0)));
}

}  // namespace

std::vector<std::string> channel_names(const io::Image& image) {
  const i64 all = image.extent_along('C');
  const i64 count = all - (all > 1 && image.look.alpha != io::Alpha::none ? 1 : 0);
  std::vector<std::string> names;
  for (i64 i = 0; i < count; ++i) {
    std::string name = i < std::ssize(image.channels) ? image.channels[i].name : "";
    if (name.empty()) name = std::to_string(i);
    while (std::ranges::count(names, name) > 0) name += fmt::format("_{}", i);
    names.push_back(name);
  }
  return names;
}

i64 channel_index(const std::string& wanted, const std::vector<std::string>& names) {
  for (i64 i = 0; i < std::ssize(names); ++i) {
    if (wanted == std::to_string(i)) return i;
  }
  const auto named = std::ranges::find(names, wanted);
  if (named == names.end())
    fail("--channel {}: the channels, from 0, are {}", wanted, fmt::join(names, ", "));
  return named - names.begin();
}

io::Image without_colour(const io::Image& image, const std::filesystem::path& path,
                         const std::optional<std::string>& channel) {
  std::vector<std::string> names = channel_names(image);
  const i64 colours = std::ssize(names);
  const bool has_opacity = colours < image.extent_along('C');
  if (has_opacity) names.emplace_back("opacity");
  const std::size_t axis = image.axes.find('C');
  const auto plane = [&](i64 index) {
    return axis == std::string::npos ? image : image.indexed(static_cast<int>(axis), index);
  };
  if (channel) return plane(channel_index(*channel, names));
  if (image.look.colours != io::Colours::rgb && !has_opacity) return image;

  for (i64 other = 1; other < std::ssize(names); ++other) {
    const Array values = plane(other).data;
    if ((other == colours && is_constant(values)) || are_equal(plane(0).data, values)) continue;
    fail("{} has the channels {}, which differ: choose the one that shows the objects with --channel",
         path.string(), fmt::join(names, ", "));
  }
  return plane(0);
}

}  // namespace voxpace::cli
