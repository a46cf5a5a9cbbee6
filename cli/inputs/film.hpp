#pragma once

// A file as `segment` takes it: pictures or volumes, with at most one axis of time and one of channels.

#include <filesystem>
#include <vector>

#include "core/numbers.hpp"
#include "voxpace/io/image.hpp"

namespace voxpace::cli {

/// Makes time or channels of the axes that are not in space. `axes` lists those that are, or is empty. An
/// unnamed axis holds channels if it is short and the user picks a channel.
io::Image as_film(io::Image image, const std::filesystem::path& path, const std::vector<i64>& axes,
                  bool picks_channel);

/// One picture or volume of it, with its channels.
io::Image frame_of(const io::Image& film, i64 frame);

}  // namespace voxpace::cli
