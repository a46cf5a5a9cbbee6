#pragma once

#include <memory>

#include "backend/backend.hpp"
#include "backend/cuda/driver.hpp"

namespace voxpace::gpu::cuda {

/// A queue on the caller's stream, or on a new one if that is null.
std::unique_ptr<Queue> make_queue(const PrimaryContext& context, Handle callers_stream);

}  // namespace voxpace::gpu::cuda
