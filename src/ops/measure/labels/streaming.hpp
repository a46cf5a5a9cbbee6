#pragma once

// Labels and values that do not fit a device go through it in slabs, and their partial results are merged on
// the host.

#include "exec/slabs.hpp"
#include "ops/measure/labels/partial/partial_result.hpp"

namespace voxpace::labels_detail {

/// Reads a chunk whole if it fits the device, and otherwise in slabs.
PartialResult reduce_whole_or_streamed(const Context& context, const Query& query, const Chunk& chunk);

PartialResult reduce_in_slabs(Job& job, const Query& query, const Chunk& chunk);

/// As Labels has them, with both in host memory.
struct NumberedPixels {
  Array ids;
  Array rows;
};
NumberedPixels number_in_slabs(Job& job, const View& labels);

}  // namespace voxpace::labels_detail
