#pragma once

#include "voxpace/context.hpp"

namespace voxpace::test {

/// An OpenCL device that is no GPU takes about a second to compile each variant of a kernel, so tests give it
/// fewer kinds of case.
inline bool compiles_slowly(const Context& context) {
  return context.device().id != "cpu" && !context.device().is_gpu;
}

}  // namespace voxpace::test
