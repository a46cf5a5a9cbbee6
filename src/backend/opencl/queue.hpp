#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "backend/backend.hpp"
#include "backend/opencl/loader.hpp"

namespace voxpace::gpu::opencl {

/// What the queues of one device share.
struct QueueGroup {
  std::mutex launch_mutex;  // a kernel's arguments are shared by all threads
  /// On a CPU, each launch waits for the last on any queue. One launch fills the cores anyway, and PoCL 3
  /// aborts when two queues run one kernel at once.
  bool is_serial = false;
  Owned last_launch{nullptr, api.clReleaseEvent};
  /// Once a command has been terminated, OpenCL promises nothing more of its context.
  std::atomic<Status> fatal_error = success;
  /// See measure_tick. It is measured before the first launch that the device would time.
  std::optional<double> tick;
  bool has_measured_tick = false;
  std::mutex tick_mutex;
};

/// Takes over a reference to `queue`. Throws ValueError if it runs out of order.
std::unique_ptr<Queue> make_queue(Handle queue, QueueGroup& group);

}  // namespace voxpace::gpu::opencl
