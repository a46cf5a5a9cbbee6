#pragma once

/// @file
/// Middlebury's .flo: a field of float32 [y, x, (u, v)]. Failures are FileErrors with the name and the cause.

#include <filesystem>

#include "voxpace/array.hpp"

namespace voxpace::io {

/// Reads a field. Vectors that the file marks as unknown become NaN.
Array read_flo(const std::filesystem::path& path);

/// Writes the field whole or not at all. Vectors with a NaN are marked as unknown.
void write_flo(const std::filesystem::path& path, const View& field);

}  // namespace voxpace::io
