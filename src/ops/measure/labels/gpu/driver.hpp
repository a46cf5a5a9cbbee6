#pragma once

// What the GPU passes share.

#include "ops/measure/labels/gpu/accumulator.hpp"
#include "ops/measure/labels/values.hpp"

namespace voxpace::labels_detail {

/// Defines what id_table.cl and values.cl need.
inline gpu::Kernel with_types_of(const Layout& layout, const gpu::Kernel& kernel) {
  const DType dtype = layout.values.dtype();
  return with_key_type(kernel, layout.keys.dtype())
      .define({"T", dtype})
      .define({"Promoted", promoted_type(dtype)})
      .define({"PROMOTED_BITS", 8 * size_of(promoted_type(dtype))})
      .define({"IS_SCALED", layout.is_scaled})
      .define({"IS_BOOLEAN", dtype == DType::boolean})
      .define({"IS_FLOAT", is_float(dtype)})
      .define({"IS_SIGNED", is_signed_integer(promoted_type(dtype))});
}

/// Adds the pixels to the zeroed `words` of an accumulator that has counts. Returns the axis of the labels
/// that each axis of the accumulator is.
Dims accumulate_stats(Job& job, const Layout& layout, const ColumnMask& mask, const Accumulator& accumulator,
                      const View& words, double share);

}  // namespace voxpace::labels_detail
