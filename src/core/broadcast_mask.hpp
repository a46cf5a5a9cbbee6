#pragma once

#include "core/fail.hpp"
#include "core/numbers.hpp"
#include "voxpace/array.hpp"

namespace voxpace {

/// A view of a mask that is repeated to fill `shape`, by NumPy's rule. Throws ValueError if it cannot be.
inline View broadcast_mask(const View& mask, const Dims& shape) {
  const int missing = shape.size() - mask.rank();
  Dims strides = Dims::filled(shape.size(), 0);
  for (int axis = 0; axis < mask.rank(); ++axis) {
    const i64 extent = mask.shape()[axis];
    if (missing < 0 || (extent != 1 && extent != shape[missing + axis]))
      fail("mask has shape {}, which does not broadcast to the input's shape {}", to_string(mask.shape()),
           to_string(shape));
    if (extent != 1) strides[missing + axis] = mask.strides()[axis];
  }
  return mask.with_layout(mask.dtype(), shape, strides);
}

}  // namespace voxpace
