#pragma once

// Lets results and working arrays be larger than memory.

#include <filesystem>

namespace voxpace::io {

/// From now on, a host array that memory has no room for lives in a nameless file in TMPDIR, or else in
/// the system's temporary folder. Call it while no other thread works.
void spill_to_temporary_folder();

/// The same, in the folder of an output, which is where room is likeliest.
void spill_beside(const std::filesystem::path& output);

}  // namespace voxpace::io
