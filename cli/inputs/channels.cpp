#include "cli/inputs/channels.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/fail.hpp"

namespace voxpace::cli {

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

}  // namespace voxpace::cli
