// The entry points that opencl.cpp does not define, which only have to be there.

#include <cstdlib>

#include "backend/opencl/opencl_api.hpp"

namespace voxpace::gpu::opencl {

#define DEFINE_UNUSED(result, name, parameters) \
  extern "C" [[gnu::weak]] result name parameters { std::abort(); }

VOXPACE_OPENCL_FUNCTIONS(DEFINE_UNUSED)

}  // namespace voxpace::gpu::opencl
