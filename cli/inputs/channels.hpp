#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/image.hpp"

namespace voxpace::cli {

/// The name of each channel but for opacity: the file's own, or else its index. No two are the same.
std::vector<std::string> channel_names(const io::Image& image);

/// The index that --channel gives, by number or by name.
i64 channel_index(const std::string& wanted, const std::vector<std::string>& names);

}  // namespace voxpace::cli
