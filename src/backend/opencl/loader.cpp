#include "backend/opencl/loader.hpp"

#include "core/fail.hpp"
#include "core/system/system.hpp"

namespace voxpace::gpu::opencl {

Api api;

void start_loader() {
#ifdef _WIN32
  const auto library = SharedLibrary::open("OpenCL.dll");
#elif defined(__APPLE__)
  const auto library = SharedLibrary::open("/System/Library/Frameworks/OpenCL.framework/OpenCL");
#else
  const auto library = SharedLibrary::open("libOpenCL.so.1");
#endif
  if (!library)
    fail<DeviceError>("no loader was found; on Debian or Ubuntu, run 'apt install ocl-icd-libopencl1'");
#define VOXPACE_BIND(result, name, parameters) library->bind(api.name, #name);
  VOXPACE_OPENCL_FUNCTIONS(VOXPACE_BIND)
#undef VOXPACE_BIND
}

void check(Status status, const char* action) {
  if (status == success) return;
  // Some drivers find a buffer its memory only when it is first used.
  if (status == allocation_failure)
    fail<OutOfMemory>("OpenCL failed to {}: the device is out of memory", action);
  const char* advice =
      status == out_of_resources
          ? ". It is out of resources, or has been reset; then restart the process, and use a smaller budget"
          : "";
  fail<DeviceError>("OpenCL failed to {}: error {}{}", action, status, advice);
}

}  // namespace voxpace::gpu::opencl
