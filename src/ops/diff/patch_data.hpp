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

/// Dirty tiles in memory, laid out alike on every device. Files have a format of their own, so this may
/// change.
struct TileData {
  DType dtype;
  Region region;
  Totals totals = no_tiles;
  /// One block, so that it costs one allocation and moves in one transfer.
  Array storage = {};

  /// Parts of the storage, as bytes: the list of DirtyTile, and their positions. Values follow.
  View dirty_tiles() const;
  View words() const;

 protected:
  View part(i64 start, i64 bytes) const { return storage.sliced(0, start, start + bytes); }
  i64 values_start() const;
  /// The size of one value for each position.
  i64 value_bytes() const { return totals.changes * size_of(dtype); }
};

/// A patch has an old and a new value for each position.
struct PatchData : TileData {
  /// Of the storage.
  i64 nbytes() const;
  /// As bytes.
  View values(Side side) const;
  /// The same as elements of the patch's type.
  View typed_values(Side side) const;
};

}  // namespace voxpace::diff_detail
