#pragma once

#include <mutex>

#include "backend/device.hpp"
#include "voxpace/context.hpp"

namespace voxpace {

class Job;

struct Context::State {
  ContextOptions options;
  /// Whether each call runs where its data is.
  bool follows_data = false;
  /// Null for the CPU, and when following the data.
  std::shared_ptr<gpu::Device> device;
  /// See Job::part.
  Job* whole = nullptr;
  i64 bytes_held_by_whole = 0;

  mutable std::mutex mutex;
  RunRecord last_run;
};

}  // namespace voxpace
