#pragma once

#include "ops/measure/labels/layout.hpp"

namespace voxpace::labels_detail {

#include "ops/measure/labels/gpu/kernels/tiles.h"

/// What a kernel does with its tiles, which limits their length.
enum class TileUse : u8 {
  statistics,
  /// Those of a subtile's coordinates must add up in 31 bits.
  products,
  /// Of the cell of each pixel.
  look_up,
};

/// The tiles of a kernel that uses tiles.cl. They depend on the layout's shape alone.
struct Tiling {
  static constexpr int group_size = 1 << LANE_BITS;

  Tiling(const Layout& layout, TileUse use);

  gpu::Pass pass(double share) const;

  TileGeometry geometry;
};

}  // namespace voxpace::labels_detail
