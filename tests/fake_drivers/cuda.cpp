// A libcuda.so.1 with one card that can be listed but does no work. FAKE_CUDA_VERSION (13000) and
// FAKE_CUDA_ARCH (90) describe it, and all but the queries fail with FAKE_CUDA_STATUS.

#include <cstddef>
#include <cstdio>
#include <cstdlib>

#include "backend/cuda/cuda_api.hpp"

namespace {

int setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? static_cast<int>(std::strtol(value, nullptr, 10)) : 0;
}

template <class T>
int answer(T* result, T value) {
  *result = value;
  return 0;
}

}  // namespace

extern "C" {

int cuInit(unsigned) { return setting("FAKE_CUDA_ARCH") == 0 ? voxpace::gpu::cuda::no_device : 0; }
int cuDriverGetVersion(int* version) { return answer(version, setting("FAKE_CUDA_VERSION")); }
int cuGetErrorName(int, const char** name) { return answer<const char*>(name, "CUDA_ERROR_FAKE"); }
int cuDeviceGetCount(int* count) { return answer(count, 1); }
int cuDeviceGet(int* device, int ordinal) { return answer(device, ordinal); }
int cuDeviceGetName(char* name, int size, int) { return std::snprintf(name, size, "Fake card") > 0 ? 0 : 1; }
int cuDeviceTotalMem_v2(std::size_t* bytes, int) { return answer(bytes, std::size_t{1} << 30); }

int cuDeviceGetAttribute(int* value, int attribute, int) {
  using namespace voxpace::gpu::cuda;
  if (attribute == capability_major) return answer(value, setting("FAKE_CUDA_ARCH") / 10);
  return answer(value, attribute == capability_minor ? setting("FAKE_CUDA_ARCH") % 10 : 1);
}
}
