#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "core/numbers.hpp"
#include "voxpace/io/image.hpp"

namespace voxpace::cli {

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
