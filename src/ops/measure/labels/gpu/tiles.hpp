#pragma once

#include "ops/measure/labels/layout.hpp"

namespace voxpace::labels_detail {

#include "ops/measure/labels/gpu/kernels/tiles.h"

/// The tiles of a kernel that uses tiles.cl. They depend on the layout's shape alone.
struct Tiling {
  static constexpr int group_size = 1 << LANE_BITS;

  /// For products of coordinates, tiles are short enough that a subtile's add up in 31 bits.
  explicit Tiling(const Layout& layout, bool has_products = false);

  gpu::Pass pass(double share) const;

  TileGeometry geometry;
};

}  // namespace voxpace::labels_detail
