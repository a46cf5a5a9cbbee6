#pragma once

#include <mutex>

#include "gpu/device.hpp"
#include "voxpace/context.hpp"

namespace voxpace {

struct Context::State {
  ContextOptions options;
  /// Whether each call runs where its data is.
  bool follows_data = false;
  /// Null for the CPU, and when following the data.
  gpu::Device* device = nullptr;

  mutable std::mutex mutex;
  RunRecord last_run;
};

}  // namespace voxpace
