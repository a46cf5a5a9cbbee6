#pragma once

// Loading the CUDA driver, and calling it.

#include "backend/cuda/cuda_api.hpp"
#include "core/numbers.hpp"

namespace voxpace::gpu::cuda {

/// Fills `api`, starts the driver and returns its major CUDA version. Throws DeviceError, which says what to
/// install.
int start_driver();

/// Throws DeviceError unless the status is success. `action` completes "CUDA failed to".
void check(Status status, const char* action);

inline Address address_of(void* buffer, i64 offset = 0) {
  return reinterpret_cast<Address>(buffer) + static_cast<Address>(offset);
}

/// A device's primary context: the one that the CUDA runtime, and so PyTorch and CuPy, use.
struct PrimaryContext {
  Handle handle = nullptr;
  /// cudaDeviceReset keeps the handle, but changes this.
  unsigned long long id = 0;

  /// Starts the context if nobody has. Throws DeviceError.
  static PrimaryContext retain(int device);

  /// Whether all that was made in this context has since been destroyed.
  bool was_reset() const noexcept;
};

/// Makes a context current for a scope, then restores the caller's.
class ContextScope {
 public:
  explicit ContextScope(Handle context) {
    Handle current = nullptr;
    api.cuCtxGetCurrent(&current);
    entered_ = current != context && api.cuCtxPushCurrent_v2(context) == success;
  }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope() {
    Handle left = nullptr;
    if (entered_) api.cuCtxPopCurrent_v2(&left);
  }

 private:
  bool entered_;
};

}  // namespace voxpace::gpu::cuda
