#include "backend/opencl/loader.hpp"

#include "core/fail.hpp"
#include "core/system/drivers.hpp"
#include "core/system/system.hpp"

namespace voxpace::gpu::opencl {

Api api;

void start_loader() {
  const auto library = SharedLibrary::open(drivers.opencl);
  if (!library) fail<DeviceError>("no loader was found; {}", drivers.how_to_get_opencl);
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
