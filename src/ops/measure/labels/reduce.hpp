#pragma once

// One read of a chunk that fits the job's device. These throw OutOfMemory for one that does not.

#include "ops/measure/labels/partial/partial_result.hpp"

namespace voxpace::labels_detail {

/// The part of a call's work that is the search for medians, if it has one.
inline constexpr double share_of_medians = 0.8;

/// The result is in the coordinates of the whole image.
PartialResult reduce_chunk(Job& job, const Query& query, const Chunk& chunk);

/// The result of label_sums for a whole image, with the sums on the job's device and in any layout. If `out`
/// is given, it is checked before the work starts.
LabelSums sum_on_device(Job& job, const Query& query, const Chunk& image, const View* out = nullptr);

}  // namespace voxpace::labels_detail
