#pragma once

#include <array>
#include <map>
#include <memory>
#include <type_traits>
#include <vector>

#include "backend/device.hpp"
#include "core/progress.hpp"
#include "runtime/launch_pacer.hpp"
#include "voxpace/context.hpp"

namespace voxpace {

/// One call's use of one device: a queue, the pacer in front of it, and the memory that it has taken.
class GpuSession {
 public:
  /// `stream` is the caller's, or null to use a queue of our own.
  GpuSession(std::shared_ptr<gpu::Device> device, void* stream, const ContextOptions& options,
             Progress& progress);
  GpuSession(const GpuSession&) = delete;
  GpuSession& operator=(const GpuSession&) = delete;
  /// Waits for the device, so that no memory is reused while a launch still works on it.
  ~GpuSession();

  gpu::Device& device() const { return *device_; }
  void* stream() const { return queue_->native(); }
  gpu::LaunchPacer& pacer() { return pacer_; }
  /// The default one follows the device's free memory, so an allocation may change it.
  i64 memory_limit() const { return memory_limit_; }
  /// What is left of the limit beside the arrays that are still in use.
  i64 available_bytes() const;
  RunRecord record() const;

  Array allocate(DType dtype, const Dims& shape);

  /// Runs a pass of a kernel whose first parameter is `i64 first_tile`, or `Shuffle tiles` if the pass may be
  /// shuffled. Each View becomes an IN, OUT or INOUT parameter, and every other argument is passed by its
  /// bytes, so its type must match exactly.
  template <class... Args>
  void launch(const gpu::Kernel& kernel, const gpu::Pass& pass, const Args&... args) {
    std::array<Address, sizeof...(Args)> addresses{};
    std::array<gpu::Argument, 1 + 2 * sizeof...(Args)> arguments{};
    Address* address = addresses.data();
    gpu::Argument* next = arguments.data() + 1;
    (append(args, address, next), ...);
    run(kernel, pass, {arguments.data(), next});
  }

  /// Runs `work`, whose kernels may give up, and then seem far faster than they are. Later passes learn from
  /// their times only if it returns true.
  void try_out(FunctionRef<bool()> work);

  /// Whether a host view is dense, or has rows long enough to be gathered on their way.
  static bool can_upload(const View& source);
  /// Both views are as long in bytes, and otherwise dense. The host one is no longer needed once these
  /// return.
  void upload(const View& source, const View& target, double share);
  void download(const View& source, const View& target, double share);

 private:
  struct Address {
    void* buffer;
    i64 offset;
  };

  template <class T>
  static void append(const T& value, Address*& address, gpu::Argument*& next) {
    if constexpr (std::is_base_of_v<View, T>) {
      *address = {value.memory() == Memory::host ? unused_array(value) : value.base(), value.offset()};
      *next++ = {static_cast<const void*>(&address->buffer), sizeof(void*)};
      *next++ = {&address->offset, sizeof(i64)};
      ++address;
    } else {
      static_assert(std::is_trivially_copyable_v<T> && !std::is_same_v<T, bool> && !std::is_pointer_v<T>);
      *next++ = {&value, sizeof(T)};
    }
  }

  /// An empty View stands for an array that the kernel does not touch.
  static void* unused_array(const View& view);
  gpu::Rate& rate_to_use(gpu::Rate& shared);
  void run(const gpu::Kernel& kernel, const gpu::Pass& pass, std::span<gpu::Argument> arguments);
  /// Calls `prepare` and then `send` with each chunk's pinned buffer, first byte and length.
  using ChunkAction = FunctionRef<void(std::byte*, i64, i64)>;
  void transfer(gpu::Rate& rate, i64 bytes, double share, ChunkAction prepare, ChunkAction send);
  std::shared_ptr<void> take_block(i64 bytes);
  gpu::MemoryPool::Block new_block(i64 bytes);
  void give_back_unused_blocks();

  std::shared_ptr<gpu::Device> device_;
  std::shared_ptr<gpu::Queue> queue_;
  gpu::LaunchPacer pacer_;
  bool has_default_limit_;
  i64 memory_limit_;
  int threads_;
  // Transfers go through two pinned buffers in turn, so that the host fills one while the device reads the
  // other. Small transfers have a small pair, which is quicker to pin.
  std::array<std::shared_ptr<std::byte>, 2> staging_;
  i64 chunks_sent_ = 0;
  // Held until the device is done, even once the arrays in them have gone.
  std::vector<gpu::MemoryPool::Block> blocks_;
  i64 held_bytes_ = 0;
  i64 peak_bytes_ = 0;
  // During try_out, a copy of each of the device's rates that has been used.
  std::optional<std::map<gpu::Rate*, gpu::Rate>> trial_rates_;
};

}  // namespace voxpace
