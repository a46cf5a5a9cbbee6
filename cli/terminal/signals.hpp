#pragma once

namespace voxpace::cli {

/// Sees to it that no signal leaves a half-written file, and that faults of files are errors, not crashes.
void handle_signals();

}  // namespace voxpace::cli
