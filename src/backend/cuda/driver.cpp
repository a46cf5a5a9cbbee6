#include "backend/cuda/driver.hpp"

#include "core/fail.hpp"
#include "core/system/drivers.hpp"
#include "core/system/system.hpp"

namespace voxpace::gpu::cuda {

DriverApi api;

int start_driver() {
  const auto library = SharedLibrary::open(drivers.cuda);
  if (!library)
    fail<DeviceError>("no NVIDIA driver was found; for an NVIDIA GPU, install driver 525 or later");
  // An older driver lacks some of the other entry points.
  constexpr int oldest_major = 12;
  int version = 0;
  library->bind(api.cuDriverGetVersion, "cuDriverGetVersion");
  api.cuDriverGetVersion(&version);
  const int major = version / 1000;
  if (major < oldest_major)
    fail<DeviceError>("the NVIDIA driver supports only CUDA {}: install driver 525 or later", major);
#define VOXPACE_BIND(name, parameters) library->bind(api.name, #name);
  VOXPACE_CUDA_FUNCTIONS(VOXPACE_BIND)
#undef VOXPACE_BIND
  const Status status = api.cuInit(0);
  if (status == no_device)
    fail<DeviceError>("the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
  check(status, "start");
  return major;
}

void check(Status status, const char* action) {
  if (status == success) return;
  if (status == out_of_memory) fail<OutOfMemory>("CUDA failed to {}: the device is out of memory", action);
  const char* name = nullptr;
  api.cuGetErrorName(status, &name);
  const char* advice = "";
  if (status == launch_timeout) {
    advice = ". The display watchdog reset the GPU: restart the process, and use a smaller budget";
  } else if (status == launch_failed || status == unknown_error) {  // as Windows may report a reset
    advice =
        ". The device is lost, perhaps to the display watchdog: restart the process, and use a smaller "
        "budget";
  } else if (status >= illegal_address && status < launch_failed && status != launch_out_of_resources) {
    advice = ". The device is lost to this process: restart it";
  }
  fail<DeviceError>("CUDA failed to {}: {}{}", action, name != nullptr ? name : "an unknown error", advice);
}

PrimaryContext PrimaryContext::retain(int device) {
  PrimaryContext context;
  check(api.cuDevicePrimaryCtxRetain(&context.handle, device), "open a device");
  check(api.cuCtxGetId(context.handle, &context.id), "open a device");
  return context;
}

bool PrimaryContext::was_reset() const noexcept {
  if (handle == nullptr) return false;
  unsigned long long current_id = 0;
  const Status status = api.cuCtxGetId(handle, &current_id);
  return status == success ? current_id != id : status == context_destroyed || status == invalid_context;
}

}  // namespace voxpace::gpu::cuda
