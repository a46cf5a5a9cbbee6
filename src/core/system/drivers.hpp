#pragma once

namespace voxpace {

/// What this system calls the libraries of its GPUs, and how they behave.
struct Drivers {
  const char* cuda = "libcuda.so.1";
  /// With a place for the major version.
  const char* nvrtc = "libnvrtc.so.{}";
  /// How the name of NVRTC's own library of built-ins starts.
  const char* nvrtc_companion = "libnvrtc-builtins.so.";
  const char* opencl = "libOpenCL.so.1";
  const char* how_to_get_opencl = "on Debian or Ubuntu, run 'apt install ocl-icd-libopencl1'";
  /// Whether CUDA holds launches back, to send several at once.
  bool batches_launches = false;
  /// Whether OpenCL's objects start with their driver's table of functions, as Khronos's loader requires.
  bool has_dispatch_tables = true;
};

#ifdef _WIN32
inline constexpr Drivers drivers{.cuda = "nvcuda.dll",
                                 .nvrtc = "nvrtc64_{}0_0.dll",
                                 .nvrtc_companion = "nvrtc-builtins64_",
                                 .opencl = "OpenCL.dll",
                                 .how_to_get_opencl = "install the driver of your graphics card",
                                 .batches_launches = true};
#elif defined(__APPLE__)
inline constexpr Drivers drivers{.opencl = "/System/Library/Frameworks/OpenCL.framework/OpenCL",
                                 .how_to_get_opencl = "this version of macOS has no OpenCL",
                                 .has_dispatch_tables = false};
#else
inline constexpr Drivers drivers;
#endif

}  // namespace voxpace
