#pragma once

// The host's way into and out of the forms that tiles.h describes.

#include <array>
#include <span>
#include <vector>

#include "ops/diff/patch_data.hpp"

namespace voxpace::diff_detail {

using Mask = std::array<u32, MASK_WORDS>;
using TileOffsets = std::array<u16, TILE_VOXELS>;

inline constexpr i64 tiles_per_task = 64;

/// 0, 1, 2 and so on.
extern const TileOffsets every_offset;

/// The offsets of a tile's changes, which may be in `buffer`. `tile` is in a list, and `words` are those of
/// that list.
std::span<const u16> read_offsets(const DirtyTile* tile, const u32* words, TileOffsets& buffer);

/// The words that a mask's positions take, and its bits.
TileCounts counts_of(const Mask& mask);

/// Stores a mask's positions in as many words, which hold 0.
void write_positions(const Mask& mask, TileCounts counts, u32* words);

/// A growing list of dirty tiles with their positions.
class TileList {
 public:
  /// Tiles come in ascending order. A clean one is ignored.
  void add(i64 index, const Mask& mask);
  /// A tile that has a value for each of its voxels, and no words.
  void add_whole(i64 index, i64 voxels) { append(index, 0, voxels); }

  const Totals& totals() const { return totals_; }
  const DirtyTile* tiles() const { return tiles_.data(); }
  const u32* words() const { return words_.data(); }

  /// Copies the list into host storage, in which the tiles before these add up to `start`.
  void store(const TileData& target, const Totals& start) const;
  /// Gives a patch these positions, in host memory with room for its values.
  void start_patch(PatchData& patch) const;

 private:
  void append(i64 index, i64 words, i64 changes);

  Totals totals_ = no_tiles;
  std::vector<DirtyTile> tiles_;
  std::vector<u32> words_;
};

/// Makes such a list from runs of changed voxels.
class TileMarker {
 public:
  /// Runs come in ascending order. `end` is exclusive.
  void mark(i64 start, i64 end);
  TileList finish() &&;

 private:
  i64 tile_ = 0;
  Mask mask_{};
  TileList list_;
};

}  // namespace voxpace::diff_detail
