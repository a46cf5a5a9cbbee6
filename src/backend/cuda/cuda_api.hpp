#pragma once

// The few entry points of the CUDA driver and NVRTC that we use, so that a build needs no CUDA toolkit.
// tests/headers checks them against NVIDIA's headers.

#include <cstddef>

namespace voxpace::gpu::cuda {

using Status = int;
using Handle = void*;
using Address = unsigned long long;

// X(name, parameters). The names are the exported, versioned symbols.
#define VOXPACE_CUDA_FUNCTIONS(X)                                      \
  X(cuInit, (unsigned))                                                \
  X(cuDriverGetVersion, (int*))                                        \
  X(cuGetErrorName, (Status, const char**))                            \
  X(cuDeviceGetCount, (int*))                                          \
  X(cuDeviceGet, (int*, int))                                          \
  X(cuDeviceGetName, (char*, int, int))                                \
  X(cuDeviceGetAttribute, (int*, int, int))                            \
  X(cuDeviceTotalMem_v2, (std::size_t*, int))                          \
  X(cuDevicePrimaryCtxRetain, (Handle*, int))                          \
  X(cuCtxGetCurrent, (Handle*))                                        \
  X(cuCtxPushCurrent_v2, (Handle))                                     \
  X(cuCtxPopCurrent_v2, (Handle*))                                     \
  X(cuCtxGetDevice, (int*))                                            \
  X(cuCtxGetId, (Handle, unsigned long long*))                         \
  X(cuCtxSynchronize, ())                                              \
  X(cuMemGetInfo_v2, (std::size_t*, std::size_t*))                     \
  X(cuMemAlloc_v2, (Address*, std::size_t))                            \
  X(cuMemFree_v2, (Address))                                           \
  X(cuMemHostAlloc, (void**, std::size_t, unsigned))                   \
  X(cuPointerGetAttribute, (void*, int, Address))                      \
  X(cuMemcpyHtoDAsync_v2, (Address, const void*, std::size_t, Handle)) \
  X(cuMemcpyDtoHAsync_v2, (void*, Address, std::size_t, Handle))       \
  X(cuMemsetD8Async, (Address, unsigned char, std::size_t, Handle))    \
  X(cuStreamCreate, (Handle*, unsigned))                               \
  X(cuStreamDestroy_v2, (Handle))                                      \
  X(cuStreamGetCtx, (Handle, Handle*))                                 \
  X(cuStreamQuery, (Handle))                                           \
  X(cuStreamSynchronize, (Handle))                                     \
  X(cuEventCreate, (Handle*, unsigned))                                \
  X(cuEventDestroy_v2, (Handle))                                       \
  X(cuEventRecord, (Handle, Handle))                                   \
  X(cuEventQuery, (Handle))                                            \
  X(cuEventSynchronize, (Handle))                                      \
  X(cuEventElapsedTime, (float*, Handle, Handle))                      \
  X(cuModuleLoadData, (Handle*, const void*))                          \
  X(cuModuleGetFunction, (Handle*, Handle, const char*))               \
  X(cuLaunchKernel,                                                    \
    (Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void**, void**))

#define VOXPACE_NVRTC_FUNCTIONS(X)                                                                        \
  X(nvrtcVersion, (int*, int*))                                                                           \
  X(nvrtcGetNumSupportedArchs, (int*))                                                                    \
  X(nvrtcGetSupportedArchs, (int*))                                                                       \
  X(nvrtcCreateProgram, (Handle*, const char*, const char*, int, const char* const*, const char* const*)) \
  X(nvrtcDestroyProgram, (Handle*))                                                                       \
  X(nvrtcCompileProgram, (Handle, int, const char* const*))                                               \
  X(nvrtcGetProgramLogSize, (Handle, std::size_t*))                                                       \
  X(nvrtcGetProgramLog, (Handle, char*))                                                                  \
  X(nvrtcGetCUBINSize, (Handle, std::size_t*))                                                            \
  X(nvrtcGetCUBIN, (Handle, char*))                                                                       \
  X(nvrtcGetPTXSize, (Handle, std::size_t*))                                                              \
  X(nvrtcGetPTX, (Handle, char*))

// X(our name, the header's name, value)
#define VOXPACE_CUDA_CONSTANTS(X)                                                \
  X(success, CUDA_SUCCESS, 0)                                                    \
  X(out_of_memory, CUDA_ERROR_OUT_OF_MEMORY, 2)                                  \
  X(no_device, CUDA_ERROR_NO_DEVICE, 100)                                        \
  X(invalid_context, CUDA_ERROR_INVALID_CONTEXT, 201)                            \
  X(not_ready, CUDA_ERROR_NOT_READY, 600)                                        \
  X(illegal_address, CUDA_ERROR_ILLEGAL_ADDRESS, 700)                            \
  X(launch_out_of_resources, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, 701)            \
  X(launch_timeout, CUDA_ERROR_LAUNCH_TIMEOUT, 702)                              \
  X(context_destroyed, CUDA_ERROR_CONTEXT_IS_DESTROYED, 709)                     \
  X(launch_failed, CUDA_ERROR_LAUNCH_FAILED, 719)                                \
  X(unknown_error, CUDA_ERROR_UNKNOWN, 999)                                      \
  X(shared_memory_per_block, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 8) \
  X(multiprocessor_count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)          \
  X(kernel_exec_timeout, CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT, 17)            \
  X(integrated, CU_DEVICE_ATTRIBUTE_INTEGRATED, 18)                              \
  X(capability_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)          \
  X(capability_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)          \
  X(pointer_context, CU_POINTER_ATTRIBUTE_CONTEXT, 1)                            \
  X(pointer_device_ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)

#define VOXPACE_CONSTANT(name, original, value) inline constexpr int name = value;
VOXPACE_CUDA_CONSTANTS(VOXPACE_CONSTANT)
#undef VOXPACE_CONSTANT

#define VOXPACE_POINTER(name, parameters) Status(*name) parameters = nullptr;
struct DriverApi {
  VOXPACE_CUDA_FUNCTIONS(VOXPACE_POINTER)
};
struct NvrtcApi {
  VOXPACE_NVRTC_FUNCTIONS(VOXPACE_POINTER)
};
#undef VOXPACE_POINTER

/// Filled once, by start_driver.
extern DriverApi api;

}  // namespace voxpace::gpu::cuda
