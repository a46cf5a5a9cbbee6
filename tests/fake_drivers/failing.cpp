// Every entry point that driver.cpp does not define.

#include <cstdlib>

#include "backend/cuda/cuda_api.hpp"

namespace voxpace::gpu::cuda {

#define DEFINE_FAILING(name, parameters) \
  extern "C" [[gnu::weak]] Status name parameters { return fake_status(); }

Status fake_status() {
  const char* status = std::getenv("FAKE_CUDA_STATUS");
  return status != nullptr ? static_cast<Status>(std::strtol(status, nullptr, 10)) : launch_failed;
}

VOXPACE_CUDA_FUNCTIONS(DEFINE_FAILING)

}  // namespace voxpace::gpu::cuda
