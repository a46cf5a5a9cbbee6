// Shared by host code and kernels.
//
// The voxels of a region are numbered in the order in which they are compared, and cut into tiles. A tile's
// mask has one bit for each voxel, set if it changed. The positions of a dirty tile's changes are kept in
// 32-bit words, in whichever form takes fewer, and as a list on a tie:
//
// - a list of 16-bit offsets into the tile, two to a word;
// - a summary with one bit for each word of the mask, followed by those words that are not 0.
//
// A tile of a delta (history/delta.hpp) may also have no words, and then has a value for every voxel.

enum {
  WORD_BITS = 32,
  MASK_WORDS = 256,  // one for each work-item
  TILE_VOXELS = MASK_WORDS * WORD_BITS,
  SUMMARY_WORDS = MASK_WORDS / WORD_BITS,
  SECTION_TILES = 4 * MASK_WORDS,
  FOOTPRINT_AXES = 8,
};

#define LIST_WORDS(changes) (((changes) + 1) / 2)
#define LAST_COORDINATE 0xffffffffu

/// A list of these ends with one more, whose index is 0 and whose starts are the totals.
struct DirtyTile {
  i64 index;
  i64 first_word;
  i64 first_change;
};

/// What the comparison of one tile found.
struct TileCounts {
  u16 words;
  u16 changes;
};

/// The same for any number of tiles.
struct Totals {
  i64 dirty_tiles;
  i64 words;
  i64 changes;
  /// The fewest changes in a dirty tile, which tells the pacer how much the tiles' costs can differ.
  i64 fewest_changes;
};

/// How many voxels changed in up to a section of tiles, and their least and greatest coordinates along the
/// region's axes, fastest first. Atomics have 32 bits, so LAST_COORDINATE stands for all from there on.
struct Footprint {
  u32 changes;
  u32 low[FOOTPRINT_AXES];
  u32 high[FOOTPRINT_AXES];
};
