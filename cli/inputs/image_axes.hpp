#pragma once

#include <filesystem>
#include <vector>

#include "core/numbers.hpp"
#include "voxpace/io/image.hpp"

namespace voxpace::cli {

/// Those from --axes, or else all but channels and time. Refuses to guess where an axis may hold channels.
Dims axes_in_space(const io::Image& image, const std::filesystem::path& path, const std::vector<i64>& named);

}  // namespace voxpace::cli
