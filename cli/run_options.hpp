#pragma once

// Where and how a command runs: the options that all commands share.

#include <optional>
#include <string>

#include "core/function_ref.hpp"
#include "core/numbers.hpp"
#include "voxpace/context.hpp"

namespace voxpace::cli {

struct RunOptions {
  std::string device = "auto";
  std::optional<double> budget_ms;
  std::optional<i64> threads;
  std::optional<i64> memory_limit;
  std::string compress = "auto";
  bool verbose = false;
};

/// Calls `work`, which goes through so many files, with a context that follows the options and under a
/// progress bar. With --verbose, it then reports the device and the time.
void run_with(const RunOptions& options, i64 files, FunctionRef<void(const Context&)> work);

}  // namespace voxpace::cli
