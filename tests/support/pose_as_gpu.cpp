// With VOXPACE_TEST_AS_GPU, OpenCL devices report the type and limits of NVIDIA's cards. PoCL then runs the
// kernel variants that CUDA does, such as those whose tables are parameters.

#include <cstring>

#include "backend/opencl/loader.hpp"
#include "backend/opencl/opencl_api.hpp"
#include "core/system/system.hpp"

namespace voxpace::test {
namespace {

using namespace gpu::opencl;

decltype(Api::clGetDeviceInfo) real_query;

Status query_as_gpu(Handle device, Uint what, Size size, void* value, Size* written) {
  const Status status = real_query(device, what, size, value, written);
  const auto answer = [&](auto fact) {
    if (value != nullptr && size >= sizeof(fact)) std::memcpy(value, &fact, sizeof(fact));
  };
  if (what == device_type) answer(Bits{type_gpu});
  if (what == device_local_memory) answer(i64{48 * KiB});
  if (what == device_parameter_bytes) answer(Size{4 * KiB});
  return status;
}

bool pose_if_asked() noexcept {
  if (!environment("VOXPACE_TEST_AS_GPU")) return false;
  start_loader();
  real_query = api.clGetDeviceInfo;
  api.clGetDeviceInfo = query_as_gpu;
  return true;
}

[[maybe_unused]] const bool is_posing = pose_if_asked();

}  // namespace
}  // namespace voxpace::test
