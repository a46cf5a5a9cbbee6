#pragma once

// Some formats keep a header and its data in two files, of which the user names one.

#include <filesystem>
#include <vector>

namespace voxpace::io {

/// The files that read_image would read for this name, the header first.
std::vector<std::filesystem::path> files_read_for(const std::filesystem::path& path);

/// The files that write_image may write for this name, the header first.
std::vector<std::filesystem::path> files_written_for(const std::filesystem::path& path);

}  // namespace voxpace::io
