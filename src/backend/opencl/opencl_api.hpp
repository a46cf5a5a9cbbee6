#pragma once

// The few entry points of OpenCL 1.2 that we use, so that a build needs no OpenCL headers.
// tests/headers checks them against Khronos's.

#include <cstddef>
#include <cstdint>

namespace voxpace::gpu::opencl {

using Status = std::int32_t;
using Handle = void*;
using Uint = std::uint32_t;
using Bits = std::uint64_t;
using Size = std::size_t;

// X(result, name, parameters)
#define VOXPACE_OPENCL_FUNCTIONS(X)                                                                       \
  X(Status, clGetPlatformIDs, (Uint, Handle*, Uint*))                                                     \
  X(Status, clGetDeviceIDs, (Handle, Bits, Uint, Handle*, Uint*))                                         \
  X(Status, clGetDeviceInfo, (Handle, Uint, Size, void*, Size*))                                          \
  X(Handle, clCreateContext, (const std::intptr_t*, Uint, const Handle*, void*, void*, Status*))          \
  X(Status, clRetainContext, (Handle))                                                                    \
  X(Status, clReleaseContext, (Handle))                                                                   \
  X(Status, clGetContextInfo, (Handle, Uint, Size, void*, Size*))                                         \
  X(Handle, clCreateCommandQueue, (Handle, Handle, Bits, Status*))                                        \
  X(Status, clGetCommandQueueInfo, (Handle, Uint, Size, void*, Size*))                                    \
  X(Status, clRetainCommandQueue, (Handle))                                                               \
  X(Status, clReleaseCommandQueue, (Handle))                                                              \
  X(Handle, clCreateBuffer, (Handle, Bits, Size, void*, Status*))                                         \
  X(Status, clGetMemObjectInfo, (Handle, Uint, Size, void*, Size*))                                       \
  X(Status, clReleaseMemObject, (Handle))                                                                 \
  X(Handle, clCreateProgramWithSource, (Handle, Uint, const char**, const Size*, Status*))                \
  X(Handle, clCreateProgramWithBinary,                                                                    \
    (Handle, Uint, const Handle*, const Size*, const unsigned char**, Status*, Status*))                  \
  X(Status, clBuildProgram, (Handle, Uint, const Handle*, const char*, void*, void*))                     \
  X(Status, clGetProgramInfo, (Handle, Uint, Size, void*, Size*))                                         \
  X(Status, clGetProgramBuildInfo, (Handle, Handle, Uint, Size, void*, Size*))                            \
  X(Status, clReleaseProgram, (Handle))                                                                   \
  X(Handle, clCreateKernel, (Handle, const char*, Status*))                                               \
  X(Status, clReleaseKernel, (Handle))                                                                    \
  X(Status, clSetKernelArg, (Handle, Uint, Size, const void*))                                            \
  X(Status, clEnqueueNDRangeKernel,                                                                       \
    (Handle, Handle, Uint, const Size*, const Size*, const Size*, Uint, const Handle*, Handle*))          \
  X(Status, clEnqueueWriteBuffer,                                                                         \
    (Handle, Handle, Uint, Size, Size, const void*, Uint, const Handle*, Handle*))                        \
  X(Status, clEnqueueReadBuffer, (Handle, Handle, Uint, Size, Size, void*, Uint, const Handle*, Handle*)) \
  X(Status, clEnqueueFillBuffer,                                                                          \
    (Handle, Handle, const void*, Size, Size, Size, Uint, const Handle*, Handle*))                        \
  X(void*, clEnqueueMapBuffer,                                                                            \
    (Handle, Handle, Uint, Bits, Size, Size, Uint, const Handle*, Handle*, Status*))                      \
  X(Status, clEnqueueUnmapMemObject, (Handle, Handle, void*, Uint, const Handle*, Handle*))               \
  X(Status, clFinish, (Handle))                                                                           \
  X(Status, clEnqueueMarkerWithWaitList, (Handle, Uint, const Handle*, Handle*))                          \
  X(Status, clFlush, (Handle))                                                                            \
  X(Status, clWaitForEvents, (Uint, const Handle*))                                                       \
  X(Status, clGetEventProfilingInfo, (Handle, Uint, Size, void*, Size*))                                  \
  X(Status, clRetainEvent, (Handle))                                                                      \
  X(Status, clReleaseEvent, (Handle))

// X(our name, the header's name, value)
#define VOXPACE_OPENCL_CONSTANTS(X)                                         \
  X(success, CL_SUCCESS, 0)                                                 \
  X(allocation_failure, CL_MEM_OBJECT_ALLOCATION_FAILURE, -4)               \
  X(out_of_resources, CL_OUT_OF_RESOURCES, -5)                              \
  X(out_of_host_memory, CL_OUT_OF_HOST_MEMORY, -6)                          \
  X(failed_command, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, -14)      \
  X(invalid_queue, CL_INVALID_COMMAND_QUEUE, -36)                           \
  X(type_cpu, CL_DEVICE_TYPE_CPU, 2)                                        \
  X(type_gpu, CL_DEVICE_TYPE_GPU, 4)                                        \
  X(type_accelerator, CL_DEVICE_TYPE_ACCELERATOR, 8)                        \
  X(device_type, CL_DEVICE_TYPE, 0x1000)                                    \
  X(device_compute_units, CL_DEVICE_MAX_COMPUTE_UNITS, 0x1002)              \
  X(device_largest_group, CL_DEVICE_MAX_WORK_GROUP_SIZE, 0x1004)            \
  X(device_largest_buffer, CL_DEVICE_MAX_MEM_ALLOC_SIZE, 0x1010)            \
  X(device_parameter_bytes, CL_DEVICE_MAX_PARAMETER_SIZE, 0x1017)           \
  X(device_float_config, CL_DEVICE_SINGLE_FP_CONFIG, 0x101B)                \
  X(device_memory, CL_DEVICE_GLOBAL_MEM_SIZE, 0x101F)                       \
  X(device_local_memory, CL_DEVICE_LOCAL_MEM_SIZE, 0x1023)                  \
  X(device_name, CL_DEVICE_NAME, 0x102B)                                    \
  X(driver_version, CL_DRIVER_VERSION, 0x102D)                              \
  X(device_version, CL_DEVICE_VERSION, 0x102F)                              \
  X(device_extensions, CL_DEVICE_EXTENSIONS, 0x1030)                        \
  X(device_has_host_memory, CL_DEVICE_HOST_UNIFIED_MEMORY, 0x1035)          \
  X(nvidia_capability_major, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, 0x4000) \
  X(nvidia_capability_minor, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, 0x4001) \
  X(nvidia_exec_timeout, CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV, 0x4005)          \
  X(exact_divide_and_sqrt, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, 0x80)       \
  X(context_devices, CL_CONTEXT_DEVICES, 0x1081)                            \
  X(queue_context, CL_QUEUE_CONTEXT, 0x1090)                                \
  X(queue_device, CL_QUEUE_DEVICE, 0x1091)                                  \
  X(queue_properties, CL_QUEUE_PROPERTIES, 0x1093)                          \
  X(queue_out_of_order, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 1)          \
  X(queue_profiling, CL_QUEUE_PROFILING_ENABLE, 2)                          \
  X(read_write, CL_MEM_READ_WRITE, 1)                                       \
  X(in_host_memory, CL_MEM_ALLOC_HOST_PTR, 16)                              \
  X(map_read_write, CL_MAP_READ | CL_MAP_WRITE, 3)                          \
  X(buffer_size, CL_MEM_SIZE, 0x1102)                                       \
  X(buffer_context, CL_MEM_CONTEXT, 0x1106)                                 \
  X(program_devices, CL_PROGRAM_DEVICES, 0x1163)                            \
  X(program_binary_sizes, CL_PROGRAM_BINARY_SIZES, 0x1165)                  \
  X(program_binaries, CL_PROGRAM_BINARIES, 0x1166)                          \
  X(program_build_log, CL_PROGRAM_BUILD_LOG, 0x1183)                        \
  X(command_start, CL_PROFILING_COMMAND_START, 0x1282)                      \
  X(command_end, CL_PROFILING_COMMAND_END, 0x1283)

#define VOXPACE_CONSTANT(name, original, value) inline constexpr int name = value;
VOXPACE_OPENCL_CONSTANTS(VOXPACE_CONSTANT)
#undef VOXPACE_CONSTANT

struct Api {
#define VOXPACE_POINTER(result, name, parameters) result(*name) parameters = nullptr;
  VOXPACE_OPENCL_FUNCTIONS(VOXPACE_POINTER)
#undef VOXPACE_POINTER
};

/// Filled once, by start_loader.
extern Api api;

}  // namespace voxpace::gpu::opencl
