#pragma once

#include <string>

#include "backend/cuda/cuda_api.hpp"

namespace voxpace::gpu::cuda {

/// An NVRTC that suits one card and the installed driver.
class Compiler {
 public:
  /// `architecture` is 90 for compute capability 9.0, and `driver_major` is 13 for a CUDA 13 driver.
  /// Throws DeviceError, saying what to install, if no library on this machine will do.
  Compiler(int architecture, int driver_major);

  const std::string& identity() const { return identity_; }
  /// A cubin, or PTX for a card that the compiler does not know.
  std::string compile(const std::string& source) const;

 private:
  bool choose_target(int architecture);

  NvrtcApi api_;
  std::string target_;
  std::string identity_;
};

}  // namespace voxpace::gpu::cuda
