#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/numbers.hpp"
#include "voxpace/io/image.hpp"

namespace voxpace::cli {

/// The name of each channel but for opacity: the file's own, or else its index. No two are the same.
std::vector<std::string> channel_names(const io::Image& image);

/// The index that --channel gives, by number or by name.
i64 channel_index(const std::string& wanted, const std::vector<std::string>& names);

/// The channel that --channel names. Without one, all channels but opacity must be the same, as they are in a
/// grey picture that was saved in colour.
io::Image one_channel(const io::Image& image, const std::filesystem::path& path,
                      const std::optional<std::string>& channel);

/// The channel that --channel names, which may be "opacity". Without one, a grey picture that was saved with
/// colour or opacity loses those, any other colour picture is refused, and a microscope's channels all stay.
io::Image without_colour(const io::Image& image, const std::filesystem::path& path,
                         const std::optional<std::string>& channel);

inline constexpr const char* channel_help = "Use only this channel, by index from 0 or by name";

}  // namespace voxpace::cli
