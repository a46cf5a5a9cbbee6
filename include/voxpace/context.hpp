#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "voxpace/array.hpp"
#include "voxpace/device.hpp"

namespace voxpace {

using Milliseconds = std::chrono::duration<double, std::milli>;

struct ContextOptions {
  /// "auto" (where the data is), "cpu", "gpu" (the best real GPU), "cuda[:n]" or "opencl[:n]".
  std::string device = "auto";
  /// The longest that one launch should take. By default 4 ms, or 100 ms on a device known to have no
  /// watchdog. Infinity turns pacing off.
  std::optional<Milliseconds> budget = {};
  /// CPU threads; by default one per core that the process may use.
  std::optional<int> threads = {};
  /// The most device memory that one call may allocate, in bytes; by default 90% of the device's, or nearly
  /// all that is free if that is less.
  std::optional<std::int64_t> memory_limit = {};
  /// The caller's CUDA stream or OpenCL queue. Work then follows whatever the caller put on it.
  void* stream = nullptr;
  /// Called on the calling thread with the fraction done. Returning false makes the call throw Cancelled.
  std::function<bool(double)> progress = {};
};

/// What a call did.
struct RunRecord {
  /// The id of the device that ran it.
  std::string device = {};
  /// Kernel launches and transfers; 0 on the CPU.
  std::int64_t launches = 0;
  Milliseconds longest_launch{};
  /// The most device memory that the call had allocated at one time.
  std::int64_t peak_device_bytes = 0;
};

/// Says where and how operations run. It may be used from several threads at once.
class Context {
 public:
  /// Throws ValueError for a bad option, and DeviceError if the named device cannot be used.
  explicit Context(ContextOptions options = {});

  const ContextOptions& options() const;
  /// The named device; the CPU for "auto".
  const DeviceInfo& device() const;
  /// The record of the call that ended last, whether it returned or threw.
  RunRecord last_run() const;

  /// A dense array on device() whose elements are not initialised.
  Array empty(DType dtype, const Dims& shape) const;
  /// A dense copy on device().
  Array to_device(const View& source) const;
  /// A dense copy in host memory.
  Array to_host(const View& source) const;
  /// Copies between two views of one shape and element type, wherever they are. They may overlap.
  void copy(const View& source, const View& target) const;

  struct State;

 private:
  friend class Job;
  std::shared_ptr<State> state_;
};

}  // namespace voxpace
