#pragma once

#include <optional>

#include "backend/opencl/opencl_api.hpp"

namespace voxpace::gpu::opencl {

/// The seconds in one tick of the timer of a queue with profiling, by the host's clock. The standard says a
/// nanosecond, but Apple's ticks are 41.67 times as long. Empty if the timer does not run, or the host is too
/// busy to tell.
std::optional<double> measure_tick(Handle queue);

}  // namespace voxpace::gpu::opencl
