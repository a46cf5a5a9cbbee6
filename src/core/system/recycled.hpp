#pragma once

#include "voxpace/array.hpp"

namespace voxpace {

/// A dense host array whose elements are not initialised, for what calls need again and again. Fresh
/// pages take several times as long to fault in as to fill, so the memory of a few such arrays is kept for
/// the next ones: two blocks of each power of two up to 16 MiB, and so under 64 MiB in all.
Array recycled_array(DType dtype, const Dims& shape);

}  // namespace voxpace
