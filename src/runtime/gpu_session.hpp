#pragma once

#include <array>
#include <span>
#include <type_traits>

#include "backend/kernel.hpp"
#include "core/function_ref.hpp"
#include "runtime/pass.hpp"
#include "voxpace/context.hpp"

namespace voxpace {

/// One call's use of one device, as operations see it. PacedSession implements it.
class GpuSession {
 public:
  GpuSession() = default;
  GpuSession(const GpuSession&) = delete;
  GpuSession& operator=(const GpuSession&) = delete;
  virtual ~GpuSession() = default;

  /// The default one follows the device's free memory, so an allocation may change it.
  virtual i64 memory_limit() const = 0;
  /// What is left of the limit beside the arrays that are still in use.
  virtual i64 available_bytes() const = 0;
  /// The most bytes that one kernel's parameters may take together.
  virtual i64 parameter_bytes() const = 0;
  virtual RunRecord record() const = 0;

  /// Runs a pass of a kernel whose first parameter is `i64 first_tile`, or `Shuffle tiles` if the pass may be
  /// shuffled. Each View becomes an IN, OUT or INOUT parameter, and every other argument is passed by its
  /// bytes, so its type must match exactly.
  ///
  /// A kernel's first launch does not wait for the compiler, so all the kernels between two waits for the
  /// device compile side by side.
  template <class... Args>
  void launch(const gpu::Kernel& kernel, const gpu::Pass& pass, const Args&... args) {
    std::array<Address, sizeof...(Args)> addresses{};
    std::array<gpu::Argument, 1 + 2 * sizeof...(Args)> arguments{};
    Address* address = addresses.data();
    gpu::Argument* next = arguments.data() + 1;
    (append(args, address, next), ...);
    run(kernel, pass, {arguments.data(), next});
  }

  /// Starts to compile a kernel that will be launched only after a wait for the device.
  virtual void prepare(const gpu::Kernel& kernel) = 0;

  /// Runs `work`, whose kernels may give up, and then seem far faster than they are. Later passes learn from
  /// their times only if it returns true.
  virtual void try_out(FunctionRef<bool()> work) = 0;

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
  /// The first argument is left free for the launch's place in the pass.
  virtual void run(const gpu::Kernel& kernel, const gpu::Pass& pass, std::span<gpu::Argument> arguments) = 0;
};

}  // namespace voxpace
