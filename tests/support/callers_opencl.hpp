#pragma once

#include <array>
#include <string>

#include "backend/opencl/opencl_api.hpp"
#include "backend/registry.hpp"

namespace voxpace::test {

/// An OpenCL context, queue and buffer as a caller would make them. The queue has no profiling.
class CallersOpencl {
 public:
  explicit CallersOpencl(const std::string& device_id) {
    using namespace gpu::opencl;
    Handle device = nullptr;
    api.clGetCommandQueueInfo(gpu::device_named(device_id)->borrow_queue()->native(), queue_device,
                              sizeof(device), static_cast<void*>(&device), nullptr);
    context = api.clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    queue = api.clCreateCommandQueue(context, device, 0, nullptr);
    buffer = api.clCreateBuffer(context, read_write, sizeof(values), nullptr, nullptr);
    api.clEnqueueWriteBuffer(queue, buffer, /*blocking=*/0, 0, sizeof(values), values.data(), 0, nullptr,
                             nullptr);
  }
  CallersOpencl(const CallersOpencl&) = delete;
  CallersOpencl& operator=(const CallersOpencl&) = delete;
  ~CallersOpencl() {
    gpu::opencl::api.clReleaseMemObject(buffer);
    gpu::opencl::api.clReleaseCommandQueue(queue);
    gpu::opencl::api.clReleaseContext(context);
  }

  /// Static, as the write may still be under way when this object goes.
  static constexpr std::array<float, 6> values{9, 3, 1, 4, 1, 5};
  void* context;
  void* queue;
  void* buffer;
};

}  // namespace voxpace::test
