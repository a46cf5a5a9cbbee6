#pragma once

#include <optional>

#include "core/function_ref.hpp"
#include "core/numbers.hpp"
#include "core/progress.hpp"

namespace voxpace {

/// The cores that this process may use.
int available_threads();

/// How many threads to use when asked for so many. More than one per core would never run at once.
int usable_threads(std::optional<int> asked);

/// Calls `body(task, worker)` for each task, on up to `threads` threads numbered from 0. The calling thread
/// is worker 0 and reports progress between its tasks, which together count as `share` of the call.
/// After an exception no more tasks start, and it is rethrown once the running ones have ended.
void run_tasks(i64 tasks, int threads, Progress& progress, double share, FunctionRef<void(i64, int)> body);

}  // namespace voxpace
