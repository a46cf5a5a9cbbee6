#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "voxpace/context.hpp"

// The structs behind cudaStream_t and cl_command_queue, so that callers need no casts and we no headers.
struct CUstream_st;
struct _cl_command_queue;  // NOLINT(bugprone-reserved-identifier)

namespace voxpace {

/// A range of tiles to launch on `stream`.
struct Launch {
  /// The index of the first tile.
  std::int64_t first = 0;
  /// How many tiles to launch.
  std::int64_t count = 0;
  void* stream = nullptr;

  /// The stream as a cudaStream_t.
  CUstream_st* cuda_stream() const { return static_cast<CUstream_st*>(stream); }
  /// The stream as a cl_command_queue.
  _cl_command_queue* opencl_queue() const { return static_cast<_cl_command_queue*>(stream); }
};

struct PacerOptions {
  /// How many times longer a tile can take on the slowest data than on the fastest.
  double dearest = 1;
  /// The most tiles in one launch.
  std::optional<std::int64_t> max_tiles = {};
};

/// Cuts a caller's own kernel into launches that keep the context's budget. Use one Pacer per kernel:
/// it remembers the kernel's rate between runs.
class Pacer {
 public:
  /// The context must name a CUDA or OpenCL device.
  explicit Pacer(Context context, const PacerOptions& options = {});

  /// Calls `launch` with consecutive ranges that cover `tiles` equal, independent tiles, and returns when
  /// the device has finished them.
  void run(std::int64_t tiles, const std::function<void(Launch)>& launch);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace voxpace
