#pragma once

// label_stats and label_sums as a reduction. A call goes:
//
//   query.hpp     checks the arguments
//   batch.cpp     with `axes`, stacks small images into one
//   reduce.hpp    has the executor bring the arrays to the device, as one box or as a box for each slab
//   box.hpp       finds a box's ids (ids/), chooses the order to read it in (layout.hpp), and runs the passes
//                 of cpu/ or gpu/ over it (passes.hpp)
//   partial/      merges the boxes' partial results, as it does those of a caller's chunks
//   statistics/   makes the table's columns from the total; a GPU that has the whole image does so itself
//
// A result has a row for each label. A plane is one index into the values' leading axes, and a cell is one
// label in one plane. A key is the bits that a pixel's id is stored as.

#include "ops/measure/labels/box.hpp"

namespace voxpace::labels_detail {

/// The merged result of `partial` for all the boxes of a chunk.
PartialResult reduce(Job& job, const Query& query, const Chunk& chunk,
                     FunctionRef<PartialResult(Box&)> partial);

/// The same as a call of its own, with Box::partial_result.
PartialResult reduce(const Context& context, const Query& query, const Chunk& chunk);

/// The table of a whole image.
Table measure_image(Job& job, const Query& query, const Chunk& image);
/// The same, with other rows than the query asks for.
Table measure_image(Job& job, const Query& query, const Chunk& image, RowChooser choose_rows);

/// The table of the images that `options.axes` makes of some arrays (batch.cpp).
Table measure_batch(Job& job, const Chunk& all, LabelStatsOptions options);

}  // namespace voxpace::labels_detail
