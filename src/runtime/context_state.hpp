#pragma once

#include <mutex>

#include "backend/device.hpp"
#include "runtime/job.hpp"

namespace voxpace {

struct Context::State {
  ContextOptions options;
  /// Whether each call runs where its data is.
  bool follows_data = false;
  /// Null for the CPU, and when following the data.
  std::shared_ptr<gpu::Device> device;
  /// The job whose record this context's calls count in.
  Job::State* whole = nullptr;
  /// For Job::part: how much of the whole is done once such a call has ended.
  std::optional<double> end_of_part;

  mutable std::mutex mutex;
  RunRecord last_run;
};

}  // namespace voxpace
