#pragma once

// Files, where the standard library falls short on some system. A function that fails gives null, false or
// -1, and sets errno.

#include <cstdio>
#include <filesystem>
#include <memory>

#include "core/function_ref.hpp"
#include "core/numbers.hpp"

namespace voxpace {

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using OpenFile = std::unique_ptr<std::FILE, FileCloser>;

/// As fopen, for "rb", "wb", "w+b" or "ab". On every system the file can be removed or replaced while open.
OpenFile open_file(const std::filesystem::path& path, const char* mode);

/// A descriptor that reads from byte `start` on, for a library that will close it.
int open_descriptor_at(const std::filesystem::path& path, i64 start);

/// As fseek, with 64 bits. It gives the new position.
i64 seek_file(std::FILE* file, i64 offset, int origin);

/// The start of a file as read-only memory, which outlives `file`.
std::shared_ptr<void> map_file(std::FILE* file, i64 bytes);

/// Memory that lives in a file in `folder`, and vanishes with the process. Its room on the disk is reserved.
std::shared_ptr<void> allocate_in_file(const std::filesystem::path& folder, i64 bytes);

/// The system's temporary folder, or one of them that is not itself in memory.
std::filesystem::path temporary_folder_on_disk();

/// Whether a name is that of a device or a pipe, such as /dev/null or NUL, which has no content to replace.
bool is_device(const std::filesystem::path& path);

/// Has `fill` write a new file, through the path that it is given. Where the system can, the file has no
/// name until then, so that not even a kill leaves a part of it.
bool create_file(const std::filesystem::path& name, FunctionRef<void(const std::filesystem::path&)> fill);

/// Lets the same people use `file` as may use `model`, or else fewer.
void copy_access(const std::filesystem::path& model, const std::filesystem::path& file);

bool flush_to_disk(const std::filesystem::path& file);

/// Renames a file within its folder, even over one that is open or mapped.
bool replace_file(const std::filesystem::path& from, const std::filesystem::path& to);

/// The absolute path where all links lead, even if no file is there yet. They must not form a loop.
std::filesystem::path real_path(const std::filesystem::path& path);

/// The same for names that differ only in what the system's usual file system ignores, such as case.
std::filesystem::path comparable_name(const std::filesystem::path& path);

}  // namespace voxpace
