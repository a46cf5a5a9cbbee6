#pragma once

#include "ops/segment/distance/transform.hpp"

namespace voxpace::distance_detail {

/// Runs a transform through the executor: whole if it fits the device, and otherwise in slabs, with the same
/// bits. Throws OutOfMemory, with the bytes needed, if the device cannot hold one line.
Array run_transform(const Context& context, const Transform& transform, const View& input,
                    const View* out = nullptr);

}  // namespace voxpace::distance_detail
