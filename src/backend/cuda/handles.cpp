// Finds the device that a caller's pointer or stream belongs to.

#include <algorithm>

#include "backend/backend.hpp"
#include "backend/cuda/driver.hpp"
#include "core/fail.hpp"
#include "core/shape.hpp"

namespace voxpace::gpu {

using namespace cuda;

void wait_for_cuda_device_of(const View& view) noexcept {
  Handle context = nullptr;
  int ordinal = 0;
  const Address address = address_of(view.base());
  if (api.cuPointerGetAttribute(&ordinal, pointer_device_ordinal, address) != success) return;
  api.cuPointerGetAttribute(static_cast<void*>(&context), pointer_context, address);
  // Memory from cudaMallocAsync belongs to no context.
  if (int device = 0; context == nullptr && api.cuDeviceGet(&device, ordinal) == success)
    api.cuDevicePrimaryCtxRetain(&context, device);
  const ContextScope scope(context);
  api.cuCtxSynchronize();
}

bool is_default_cuda_stream(void* stream) {
  constexpr std::uintptr_t per_thread_stream = 2;
  return reinterpret_cast<std::uintptr_t>(stream) <= per_thread_stream;
}

std::string cuda_device_of_stream(void* stream) {
  Handle context = nullptr;
  // The driver would crash on a small number, which is not even an address.
  if (reinterpret_cast<std::uintptr_t>(stream) < 64 * KiB || api.cuStreamGetCtx(stream, &context) != success)
    fail("stream is not a CUDA stream");
  const ContextScope scope(context);
  int ordinal = 0;
  check(api.cuCtxGetDevice(&ordinal), "find a stream's device");
  return "cuda:" + std::to_string(ordinal);
}

std::string cuda_device_of(const View& view) {
  const ByteSpan span = byte_span(view);
  int ordinal = 0;
  for (const i64 byte : {std::max(span.end - 1, span.begin), span.begin}) {
    const Address address = address_of(view.base(), view.offset() + byte);
    if (api.cuPointerGetAttribute(&ordinal, pointer_device_ordinal, address) != success) {
      fail("a CUDA array of shape {} covers address {:#x}, which is not device memory",
           to_string(view.shape()), address);
    }
  }
  return "cuda:" + std::to_string(ordinal);
}

}  // namespace voxpace::gpu
