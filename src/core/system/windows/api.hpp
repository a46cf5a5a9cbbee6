#pragma once

// The Windows API, and what the files of this folder share.

#ifdef _WIN32

#include <windows.h>

#include <mutex>

namespace voxpace {

/// Held while a file is created or renamed. Ctrl-C runs in a thread of its own, and takes it for good.
std::mutex& file_names_mutex();

}  // namespace voxpace

#endif
