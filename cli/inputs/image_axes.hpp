#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "core/numbers.hpp"
#include "voxpace/io/image.hpp"

namespace voxpace::cli {

/// An unnamed axis that is longer does not hold channels.
inline constexpr i64 most_channels = 4;

inline bool is_time_or_channel(char letter) { return letter == 'T' || letter == 'C'; }

inline bool has_axis(const io::Image& image, char letter) {
  return image.axes.find(letter) != std::string::npos;
}

/// One index along the first axis with this letter. An image without such an axis stays as it is.
io::Image indexed_along(const io::Image& image, char letter, i64 index);

/// Whether the file leaves it open that an axis holds channels.
bool may_hold_channels(const io::Image& image, int axis);

/// Those from --axes, or else all but channels and time. Refuses to guess where an axis may hold channels,
/// and then names `other_way` as well, if the command has one.
Dims axes_in_space(const io::Image& image, const std::filesystem::path& path, const std::vector<i64>& named,
                   std::string_view other_way = {});

/// The step along each axis, in a unit of so many millimetres; empty if one is not known. A single slice
/// needs no thickness, and gets 1.
std::vector<double> known_steps(const io::Image& image, double millimetres);

}  // namespace voxpace::cli
