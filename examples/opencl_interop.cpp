// The caller's own OpenCL buffer, queue and kernel: the kernel is paced, and voxpace then reads what it
// wrote.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <cstdio>
#include <cstdlib>
#include <voxpace/voxpace.hpp>

namespace vp = voxpace;

namespace {

constexpr std::int64_t rows = 2048;
constexpr std::int64_t columns = 64;

const char* source = "kernel void count(global int* values) { values[get_global_id(0)] = get_global_id(0); }";

void check(cl_int status) {
  if (status == CL_SUCCESS) return;
  std::fprintf(stderr, "OpenCL error %d\n", status);
  std::exit(1);
}

}  // namespace

int main() {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  cl_int status = CL_SUCCESS;
  check(clGetPlatformIDs(1, &platform, nullptr));
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
  cl_context cl = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
  cl_command_queue queue = clCreateCommandQueue(cl, device, 0, &status);
  cl_mem buffer = clCreateBuffer(cl, CL_MEM_READ_WRITE, rows * columns * sizeof(int), nullptr, &status);
  cl_program program = clCreateProgramWithSource(cl, 1, &source, nullptr, &status);
  check(clBuildProgram(program, 1, &device, "", nullptr, nullptr));
  cl_kernel kernel = clCreateKernel(program, "count", &status);
  check(clSetKernelArg(kernel, 0, sizeof(cl_mem), static_cast<const void*>(&buffer)));

  // The queue brings its own OpenCL context and device. A tile here is a row.
  const vp::Context context({.device = "opencl", .stream = queue});
  vp::Pacer(context).run(rows, [&](vp::Launch launch) {
    const std::size_t offset = launch.first * columns;
    const std::size_t items = launch.count * columns;
    const std::size_t group = columns;
    check(clEnqueueNDRangeKernel(launch.opencl_queue(), kernel, 1, &offset, &items, &group, 0, nullptr,
                                 nullptr));
  });

  const vp::Extremes range = vp::minmax(context, vp::View::opencl(buffer, vp::DType::int32, {rows, columns}));
  const int greatest = context.to_host(range.max).elements<int>()[0];
  std::printf("the greatest value on %s is %d\n", context.device().name.c_str(), greatest);

  clReleaseKernel(kernel);
  clReleaseProgram(program);
  clReleaseMemObject(buffer);
  clReleaseCommandQueue(queue);
  clReleaseContext(cl);
  return greatest == rows * columns - 1 ? 0 : 1;
}
