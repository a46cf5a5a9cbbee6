#pragma once

#include "ops/diff/region.hpp"

namespace voxpace::diff_detail {

#include "ops/diff/tiles.h"

/// The totals of no tiles.
inline constexpr Totals no_tiles{.fewest_changes = TILE_VOXELS};

/// Counts further tiles in.
Totals& operator+=(Totals& totals, const Totals& more);

enum class Side : u8 { old_values, new_values };

constexpr Side opposite(Side side) { return side == Side::old_values ? Side::new_values : Side::old_values; }

/// A patch in memory, laid out alike on every device. Files have a format of their own, so this may change.
struct PatchData {
  DType dtype;
  Region region;
  Totals totals = no_tiles;
  /// One block of nbytes(), so that a patch costs one allocation and moves in one transfer.
  Array storage = {};

  i64 nbytes() const;
  /// Parts of the storage, as bytes: the list of DirtyTile, their positions, and a value for each change.
  View dirty_tiles() const;
  View words() const;
  View values(Side side) const;
  /// The same as elements of the patch's type.
  View typed_values(Side side) const;
};

}  // namespace voxpace::diff_detail
