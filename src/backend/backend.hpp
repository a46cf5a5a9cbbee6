#pragma once

// All that voxpace asks of a GPU API. CUDA and OpenCL implement it; nothing above knows which is in use.

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backend/kernel.hpp"
#include "core/numbers.hpp"
#include "voxpace/array.hpp"
#include "voxpace/device.hpp"

namespace voxpace::gpu {

/// Times spans of a queue's work. Slots are used in turn, and one is always free, so that a span may begin at
/// the end of the one before.
class Stopwatch {
 public:
  static constexpr int slots = 9;

  virtual ~Stopwatch() = default;
  /// Starts a span with the next command.
  virtual void start(int slot) = 0;
  /// Ends the span after the commands given so far, and sends them to the device.
  virtual void stop(int slot) = 0;
  /// Waits for the span to end, and returns the seconds that the device spent on it.
  virtual double wait(int slot) = 0;
  /// Sends commands that were given outside any span.
  virtual void flush() = 0;
  /// Waits for every command.
  virtual void wait_for_all() = 0;
};

/// Runs commands in order. One thread uses it at a time.
class Queue : public Stopwatch {
 public:
  /// The CUDA stream or OpenCL queue.
  virtual void* native() const = 0;
  virtual void launch(void* function, i64 groups, int group_size, std::span<const Argument> arguments) = 0;
  /// Both take pinned memory, which is in use until the command has been waited for.
  virtual void upload(const std::byte* pinned, void* buffer, i64 offset, i64 bytes) = 0;
  virtual void download(void* buffer, i64 offset, std::byte* pinned, i64 bytes) = 0;
  virtual void fill(void* buffer, i64 offset, i64 bytes, u8 byte) = 0;
};

/// One device. Any thread may call it. Failures are thrown as DeviceError.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual const DeviceInfo& info() const = 0;
  virtual Memory memory() const = 0;
  /// Whether the device shares the host's memory.
  virtual bool is_integrated() const = 0;
  /// The most bytes that one kernel's parameters may take together.
  virtual i64 parameter_bytes() const = 0;

  /// The memory that no program has taken, if the driver can tell.
  virtual std::optional<i64> free_bytes() { return std::nullopt; }

  /// Whether the caller has destroyed our buffers, queues and programs, as cudaDeviceReset does. Letting go
  /// of them is harmless until reopen(), after which new ones can be made.
  virtual bool was_reset() { return false; }
  virtual void reopen() {}

  /// Null if the device is full.
  virtual void* allocate(i64 bytes) = 0;
  virtual void release(void* buffer) noexcept = 0;

  /// Host memory that the device reaches by itself, while the host goes on. It lasts as long as the back end.
  virtual std::byte* allocate_pinned(i64 bytes) = 0;
  /// Whether kernels take such memory as they do a buffer.
  virtual bool maps_pinned() const { return false; }

  /// Wraps the caller's stream or queue, or makes one of our own if that is null.
  virtual std::unique_ptr<Queue> open_queue(void* adopted) = 0;

  /// Everything apart from the source that a compiled program depends on.
  virtual std::string compiler_identity() = 0;
  /// The text that turns the kernel dialect into this API's language.
  virtual std::string dialect() const = 0;
  /// Returns a program, and stores its binary form if `binary` is not null. Unless `resident_items` is 0, a
  /// compute unit should hold that many work-items at once. That matters where the dialect has no way to say
  /// so.
  virtual void* compile(const std::string& source, int resident_items, std::string* binary) = 0;
  /// Null if the driver rejects the binary.
  virtual void* load(const std::string& binary, int resident_items) = 0;
  virtual void* function(void* program, const char* name, int group_size) = 0;
};

/// The devices of one API, and the reasons why there are not more.
struct Discovery {
  std::vector<std::unique_ptr<Backend>> backends;
  std::vector<std::string> problems;
};

Discovery discover_cuda();
Discovery discover_opencl();

/// The id of the device that holds a CUDA view. Throws ValueError if it is not in device memory.
std::string cuda_device_of(const View& view);

/// Whether this is one of the handles that stand for a default stream on any device.
bool is_default_cuda_stream(void* stream);
/// The id of the device that any other stream belongs to.
std::string cuda_device_of_stream(void* stream);

/// Waits for all work, on every stream, on the device that holds a CUDA view. Failures are ignored.
void wait_for_cuda_device_of(const View& view) noexcept;

/// The OpenCL context that a view or a queue belongs to. Throws ValueError if the view leaves its buffer.
void* opencl_context_of(const View& view);
void* opencl_context_of_queue(void* queue);

/// The id of the device whose own context this is; empty for a caller's context.
std::string opencl_device_owning(void* context);

/// A back end inside the caller's OpenCL context, on the device of `queue` or else the context's first.
std::unique_ptr<Backend> adopt_opencl_context(void* context, void* queue);

}  // namespace voxpace::gpu
