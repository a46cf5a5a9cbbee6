#pragma once

// An array that is too large for one block takes two passes: one over its blocks to find their seams, and one
// that labels each again and writes it with the ids of the whole.

#include "ops/segment/components/seams.hpp"

namespace voxpace::components_detail {

/// A whole call of label or fill_holes. The result has the type of `out`, or else `dtype` or the default.
Components run(const Context& context, const Rule& rule, const View& input, const View* out,
               std::optional<DType> dtype, i64 most_samples = most_block_samples);

// The two passes for one chunk, which must fit the device.

Seams chunk_seams(const Context& context, const Rule& rule, const View& chunk, const Dims& origin);
Array chunk_result(const Context& context, const Rule& rule, const View& chunk, const Dims& origin,
                   const Numbering& numbering, DType dtype);

}  // namespace voxpace::components_detail
