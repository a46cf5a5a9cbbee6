#pragma once

#include <memory>

#include "backend/backend.hpp"
#include "backend/cuda/cuda_api.hpp"

namespace voxpace::gpu::cuda {

/// A queue on the caller's stream, or on a new one if that is null.
std::unique_ptr<Queue> make_queue(Handle context, Handle callers_stream);

}  // namespace voxpace::gpu::cuda
