// Lists the OpenCL devices, and finds the one that a caller's buffer or queue belongs to.

#include <algorithm>
#include <cstring>

#include "backend/opencl/backend.hpp"
#include "backend/opencl/loader.hpp"
#include "core/fail.hpp"
#include "core/shape.hpp"
#include "core/system/drivers.hpp"

namespace voxpace::gpu {
namespace {

using namespace opencl;

std::vector<const BackendWithHandles*>& discovered() {
  static auto* const backends = new std::vector<const BackendWithHandles*>;
  return *backends;
}

/// The loader would crash on anything but an OpenCL object, which starts with its driver's dispatch table.
void require_object(const void* handle, const char* complaint) {
  // Small numbers, such as those of CUDA's default streams, are not even addresses.
  if (reinterpret_cast<std::uintptr_t>(handle) < 64 * KiB) fail("{}", complaint);
  if (!drivers.has_dispatch_tables) return;
  const auto has_same_table = [&](const BackendWithHandles* backend) {
    return std::memcmp(handle, backend->device(), sizeof(void*)) == 0;
  };
  if (std::none_of(discovered().begin(), discovered().end(), has_same_table)) fail("{}", complaint);
}

std::vector<Handle> all_devices() {
  constexpr Bits kinds = type_cpu | type_gpu | type_accelerator;
  Uint count = 0;
  api.clGetPlatformIDs(0, nullptr, &count);
  std::vector<Handle> platforms(count);
  if (count > 0) check(api.clGetPlatformIDs(count, platforms.data(), nullptr), "list platforms");

  std::vector<Handle> devices;
  for (Handle platform : platforms) {
    if (api.clGetDeviceIDs(platform, kinds, 0, nullptr, &count) != success || count == 0) continue;
    devices.resize(devices.size() + count);
    check(api.clGetDeviceIDs(platform, kinds, count, &devices[devices.size() - count], nullptr),
          "list devices");
  }
  if (devices.empty()) {
    fail<DeviceError>(
        "no device was found; install the GPU vendor's OpenCL driver, or 'apt install pocl-opencl-icd'");
  }
  return devices;
}

}  // namespace

Discovery discover_opencl() {
  Discovery found;
  try {
    if (api.clGetPlatformIDs == nullptr) start_loader();
    for (Handle device : all_devices()) {
      auto backend = make_backend(device, fmt::format("opencl:{}", discovered().size()), nullptr);
      discovered().push_back(backend.get());
      found.backends.push_back(std::move(backend));
    }
  } catch (const DeviceError& error) {
    found.problems.push_back(fmt::format("OpenCL: {}.", error.what()));
  }
  return found;
}

void* opencl_context_of(const View& view) {
  require_object(view.base(), "the base of an OpenCL array is not an OpenCL buffer");
  const auto bytes = static_cast<i64>(query<Size>(api.clGetMemObjectInfo, view.base(), buffer_size));
  const ByteSpan span = byte_span(view);
  if (view.size() > 0 && (view.offset() + span.begin < 0 || view.offset() + span.end > bytes)) {
    fail("an OpenCL array covers bytes {} to {} of a buffer of {}", view.offset() + span.begin,
         view.offset() + span.end, bytes);
  }
  return query<Handle>(api.clGetMemObjectInfo, view.base(), buffer_context);
}

void* opencl_context_of_queue(void* queue) {
  require_object(queue, "stream is not an OpenCL queue");
  return query<Handle>(api.clGetCommandQueueInfo, queue, queue_context);
}

std::string opencl_device_owning(void* context) {
  for (const BackendWithHandles* backend : discovered()) {
    if (backend->owns(context)) return backend->info().id;
  }
  return {};
}

std::unique_ptr<Backend> adopt_opencl_context(void* context, void* queue) {
  Handle device = queue != nullptr ? query<Handle>(api.clGetCommandQueueInfo, queue, queue_device)
                                   : query_list<Handle>(api.clGetContextInfo, context, context_devices).at(0);
  std::string id = "opencl";  // a sub-device is not in the list
  for (const BackendWithHandles* backend : discovered()) {
    if (backend->device() == device) id = backend->info().id;
  }
  check(api.clRetainContext(context), "adopt a context");
  return make_backend(device, std::move(id), context);
}

}  // namespace voxpace::gpu
