#pragma once

// Loading OpenCL, and calling it.

#include <memory>
#include <vector>

#include "backend/opencl/opencl_api.hpp"

namespace voxpace::gpu::opencl {

using Owned = std::unique_ptr<void, Status (*)(Handle)>;
using Getter = Status (*)(Handle, Uint, Size, void*, Size*);

/// Fills `api`. Throws DeviceError, which says what to install.
void start_loader();

/// Throws DeviceError unless the status is success. `action` completes "OpenCL failed to".
void check(Status status, const char* action);

template <class T>
T query(Getter get, Handle object, Uint what) {
  T value{};
  check(get(object, what, sizeof(T), static_cast<void*>(&value), nullptr), "describe an object");
  return value;
}

template <class T>
std::vector<T> query_list(Getter get, Handle object, Uint what) {
  Size bytes = 0;
  check(get(object, what, 0, nullptr, &bytes), "describe an object");
  std::vector<T> values(bytes / sizeof(T));
  check(get(object, what, bytes, static_cast<void*>(values.data()), nullptr), "describe an object");
  return values;
}

}  // namespace voxpace::gpu::opencl
