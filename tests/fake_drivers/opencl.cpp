// A libOpenCL.so.1 whose GPUs can only be listed. FAKE_OPENCL_GIB gives each one's memory, such as "12 8".
// The first is integrated.

#include <array>
#include <cstring>

#include "backend/opencl/opencl_api.hpp"
#include "settings.hpp"

using namespace voxpace::gpu::opencl;

namespace {

std::array<Bits, 2> memories;  // a device is the address of its entry

}  // namespace

extern "C" {

Status clGetPlatformIDs(Uint, Handle* platforms, Uint* count) {
  return platforms == nullptr ? answer<Uint>(count, 1) : success;
}

Status clGetDeviceIDs(Handle, Bits, Uint, Handle* devices, Uint* count) {
  const std::vector<int> sizes = settings("FAKE_OPENCL_GIB");
  if (devices == nullptr) return answer(count, static_cast<Uint>(sizes.size()));
  for (Size i = 0; i < sizes.size(); ++i) devices[i] = &(memories.at(i) = static_cast<Bits>(sizes[i]) << 30);
  return success;
}

/// Every other fact is 0, or an empty text.
Status clGetDeviceInfo(Handle device, Uint what, Size size, void* value, Size* size_needed) {
  if (value == nullptr) return answer<Size>(size_needed, 1);
  std::memset(value, 0, size);
  switch (what) {
    case device_type: return answer<Bits>(static_cast<Bits*>(value), type_gpu);
    case device_memory: return answer(static_cast<Bits*>(value), *static_cast<Bits*>(device));
    case device_has_host_memory:
      return answer<Uint>(static_cast<Uint*>(value), device == memories.data() ? 1 : 0);
    default: return success;
  }
}
}
