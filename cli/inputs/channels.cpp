#include "cli/inputs/channels.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "cli/inputs/image_axes.hpp"
#include "core/fail.hpp"
#include "voxpace/changes.hpp"

namespace voxpace::cli {
namespace {

bool are_equal(const View& a, const View& b) { return changed_indices(Context(), a, b).size() == 0; }

bool is_constant(const View& plane) {
  return are_equal(plane, plane.with_layout(plane.dtype(), plane.shape(), Dims::filled(plane.rank(), 0)));
}

/// Refuses an image whose channels differ. A constant opacity, if `names` has one, makes no difference.
void require_grey(const io::Image& image, const std::filesystem::path& path,
                  const std::vector<std::string>& names) {
  const i64 opacity = std::ssize(channel_names(image));
  const Array first = indexed_along(image, 'C', 0).data;
  for (i64 other = 1; other < std::ssize(names); ++other) {
    const Array values = indexed_along(image, 'C', other).data;
    if ((other == opacity && is_constant(values)) || are_equal(first, values)) continue;
    fail("{} has the channels {}, which differ: choose the one that shows the objects with --channel",
         path.string(), fmt::join(names, ", "));
  }
}

io::Image one_of(const std::vector<std::string>& names, const io::Image& image,
                 const std::filesystem::path& path, const std::optional<std::string>& channel) {
  if (channel) return indexed_along(image, 'C', channel_index(*channel, names));
  require_grey(image, path, names);
  return indexed_along(image, 'C', 0);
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

io::Image one_channel(const io::Image& image, const std::filesystem::path& path,
                      const std::optional<std::string>& channel) {
  return one_of(channel_names(image), image, path, channel);
}

io::Image without_colour(const io::Image& image, const std::filesystem::path& path,
                         const std::optional<std::string>& channel) {
  std::vector<std::string> names = channel_names(image);
  const bool has_opacity = std::ssize(names) < image.extent_along('C');
  if (has_opacity) names.emplace_back("opacity");
  const bool is_picture = has_opacity || image.look.colours == io::Colours::rgb;
  return channel || is_picture ? one_of(names, image, path, channel) : image;
}

}  // namespace voxpace::cli
