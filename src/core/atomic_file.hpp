#pragma once

#include <filesystem>
#include <initializer_list>
#include <span>

#include "core/function_ref.hpp"

namespace voxpace {

/// Has `write` fill a temporary file beside `path`, then renames it, so that `path` is never left partly
/// written.
/// Throws FileError, or whatever `write` throws.
void write_atomically(const std::filesystem::path& path,
                      FunctionRef<void(const std::filesystem::path&)> write);

/// The same for content that is ready in memory.
void write_atomically(const std::filesystem::path& path,
                      std::initializer_list<std::span<const std::byte>> parts);

/// Removes the temporary file of a write that is under way. For the handler of a signal that ends the
/// process.
void remove_unfinished_file() noexcept;

}  // namespace voxpace
