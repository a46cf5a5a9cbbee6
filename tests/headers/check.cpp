// Compiles only if our own declarations of CUDA, NVRTC and OpenCL agree with the vendors' headers.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <cuda.h>
#include <nvrtc.h>

#include <type_traits>

#include "backend/cuda/cuda_api.hpp"
#include "backend/opencl/opencl_api.hpp"

namespace {

/// Whether two types are passed in the same way. Handles and callbacks are all pointers to us.
template <class Ours, class Theirs>
constexpr bool passes_alike() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    using Pointee = std::remove_pointer_t<Ours>;
    if constexpr (std::is_void_v<Pointee>) {
      return true;
    } else {
      return passes_alike<Pointee, std::remove_pointer_t<Theirs>>();
    }
  } else {
    return sizeof(Ours) == sizeof(Theirs) && std::is_pointer_v<Ours> == std::is_pointer_v<Theirs> &&
           std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
  }
}

template <class Result, class... Ours, class TheirResult, class... Theirs>
constexpr bool calls_alike(Result (*)(Ours...), TheirResult (*)(Theirs...)) {
  return passes_alike<Result, TheirResult>() && (passes_alike<Ours, Theirs>() && ...);
}

}  // namespace

#define CHECK_CONSTANT(name, original, value) static_assert((name) == (original), #original);
#define CHECK_FUNCTION(result, name, parameters) \
  static_assert(calls_alike(static_cast<result(*) parameters>(nullptr), ::name), #name);
#define CHECK_CUDA_FUNCTION(name, parameters) CHECK_FUNCTION(Status, name, parameters)

namespace voxpace::gpu::cuda {
VOXPACE_CUDA_CONSTANTS(CHECK_CONSTANT)
VOXPACE_CUDA_FUNCTIONS(CHECK_CUDA_FUNCTION)
VOXPACE_NVRTC_FUNCTIONS(CHECK_CUDA_FUNCTION)
}  // namespace voxpace::gpu::cuda

namespace voxpace::gpu::opencl {
VOXPACE_OPENCL_CONSTANTS(CHECK_CONSTANT)
VOXPACE_OPENCL_FUNCTIONS(CHECK_FUNCTION)
}  // namespace voxpace::gpu::opencl
