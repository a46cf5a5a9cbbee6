#pragma once

namespace voxpace {

/// What this system calls the libraries of its GPUs.
struct DriverNames {
  const char* cuda = "libcuda.so.1";
  /// With a place for the major version.
  const char* nvrtc = "libnvrtc.so.{}";
  /// How the name of NVRTC's own library of built-ins starts.
  const char* nvrtc_companion = "libnvrtc-builtins.so.";
  const char* opencl = "libOpenCL.so.1";
  const char* how_to_get_opencl = "on Debian or Ubuntu, run 'apt install ocl-icd-libopencl1'";
};

#ifdef _WIN32
inline constexpr DriverNames drivers{.cuda = "nvcuda.dll",
                                     .nvrtc = "nvrtc64_{}0_0.dll",
                                     .nvrtc_companion = "nvrtc-builtins64_",
                                     .opencl = "OpenCL.dll",
                                     .how_to_get_opencl = "install the driver of your graphics card"};
#elif defined(__APPLE__)
inline constexpr DriverNames drivers{.opencl = "/System/Library/Frameworks/OpenCL.framework/OpenCL",
                                     .how_to_get_opencl = "this version of macOS has no OpenCL"};
#else
inline constexpr DriverNames drivers;
#endif

}  // namespace voxpace
