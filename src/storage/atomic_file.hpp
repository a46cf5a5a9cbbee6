#pragma once

#include <filesystem>
#include <initializer_list>
#include <span>

#include "core/function_ref.hpp"

namespace voxpace {

/// Whether a file must be on the disk before it takes its name, so that not even a power cut spoils it.
enum class Sync : bool { no, yes };

/// Has `write` fill a temporary file beside `path`, then renames it, so that `path` is never left partly
/// written.
/// Throws FileError, or whatever `write` throws.
void write_atomically(const std::filesystem::path& path,
                      FunctionRef<void(const std::filesystem::path&)> write, Sync sync = Sync::yes);

/// The same for content that is ready in memory.
void write_atomically(const std::filesystem::path& path,
                      std::initializer_list<std::span<const std::byte>> parts, Sync sync = Sync::yes);

/// Throws now what write_atomically would for a missing folder, or for a file that it must not replace.
void check_output_place(const std::filesystem::path& path);

/// Removes the temporary file of a write that is under way. For the handler of a signal that ends the
/// process.
void remove_unfinished_file() noexcept;

}  // namespace voxpace
