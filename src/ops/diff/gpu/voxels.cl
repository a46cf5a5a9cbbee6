// What the kernels that touch voxels share. A Voxel is an unsigned integer of VOXEL_BYTES. If IS_DENSE, the
// voxels of each array follow one another from an address that a Pack may have.

typedef struct DirtyTile DirtyTile;
typedef struct TileCounts TileCounts;

// The operands of an AxisTable are byte offsets into two arrays, and a third that depends on the kernel: the
// flat index into the whole volume, or the coordinate along the table's fastest axis.
enum { FIRST_ARRAY, SECOND_ARRAY, FLAT_INDEX, COLUMN = FLAT_INDEX };

#define voxel_at(bytes, offset) (*(GLOBAL Voxel*)((bytes) + (offset)))

FUNCTION Offsets locate(const AxisTable* axes, i64 position) {
#if IS_DENSE
  const Offsets at = {{position * VOXEL_BYTES, position * VOXEL_BYTES, position}};
  return at;
#else
  return axis_offsets(axes, position);
#endif
}

// A dirty tile with its sizes.
typedef struct {
  i64 index;
  i64 first_word;
  i64 first_change;
  i32 words;
  i32 changes;
} Tile;

FUNCTION Tile open_tile(const GLOBAL DirtyTile* entry) {
  const Tile tile = {entry->index, entry->first_word, entry->first_change,
                     (i32)(entry[1].first_word - entry->first_word),
                     (i32)(entry[1].first_change - entry->first_change)};
  return tile;
}

#define is_list(tile) ((tile).words == LIST_WORDS((tile).changes))

// The offsets of a tile's changes, in local memory. Work-items fill it by mask word and read it by change, so
// that values move in whole cache lines however they are spread. The gaps keep full words in different banks.
#define slot_of(change) ((change) + (change) / WORD_BITS * 2)
#define TILE_OFFSETS SHARED u16 offsets[slot_of(TILE_VOXELS)]

// Lists the bits of each work-item's mask word. Returns how many of the words before it are not 0.
FUNCTION i32 list_offsets(u32 word, LOCAL u16* offsets, Scratch scratch) {
  u32 all;
  const u32 earlier = group_scan_u32((u32)(word != 0) << 16 | popcount32(word), &all, scratch);
  for (u32 change = (earlier & 0xffff) + popcount32(word); word != 0;) {
    const i32 bit = WORD_BITS - 1 - leading_zeros32(word);
    word ^= 1u << bit;
    --change;
    offsets[slot_of(change)] = (u16)(local_id() * WORD_BITS + bit);
  }
  sync_group();
  return (i32)(earlier >> 16);
}

FUNCTION Offsets locate_change(const AxisTable* axes, Tile tile, const LOCAL u16* offsets, u32 change) {
  return locate(axes, tile.index * TILE_VOXELS + offsets[slot_of(change)]);
}
