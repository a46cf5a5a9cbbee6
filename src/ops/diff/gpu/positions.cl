// The kernels' way into and out of the forms that tiles.h describes.

typedef struct DirtyTile DirtyTile;
typedef struct TileCounts TileCounts;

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

// A mask word's part of its tile's counts: a sum of these holds the words that are not 0, then the bits.
FUNCTION u32 word_counts(u32 word) { return (u32)(word != 0) << 16 | popcount32(word); }

FUNCTION TileCounts tile_counts(u32 sum) {
  const u32 changes = sum & 0xffff;
  const TileCounts counts = {(u16)min(LIST_WORDS(changes), SUMMARY_WORDS + (sum >> 16)), (u16)changes};
  return counts;
}

// Lists the bits of each work-item's mask word. Returns how many of the words before it are not 0.
FUNCTION i32 list_offsets(u32 word, LOCAL u16* offsets, Scratch scratch) {
  u32 all;
  const u32 earlier = group_scan_u32(word_counts(word), &all, scratch);
  for (u32 change = (earlier & 0xffff) + popcount32(word); word != 0;) {
    const i32 bit = highest_bit(word);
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

// Lists the bits of each work-item's mask word, and stores them in the tile's form.
FUNCTION void store_positions(Tile tile, u32 word, GLOBAL u32* words, LOCAL u16* offsets, Scratch scratch) {
  const u32 summary = warp_ballot(word != 0, scratch);
  const i32 earlier_words = list_offsets(word, offsets, scratch);
  GLOBAL u32* const mine = words + tile.first_word;
  if (is_list(tile)) {
    NO_UNROLL for (i32 pair = local_id(); pair < tile.words; pair += GROUP_SIZE) {
      const u32 second = 2 * pair + 1 < tile.changes ? offsets[slot_of(2 * pair + 1)] : 0;
      mine[pair] = second << 16 | offsets[slot_of(2 * pair)];
    }
  } else if (tile.words != 0) {
    if (lane_id() == 0) mine[warp_id()] = summary;
    if (word != 0) mine[SUMMARY_WORDS + earlier_words] = word;
  }
}

// An offset of a tile that is stored as a list.
FUNCTION u16 listed_offset(Tile tile, const GLOBAL u32* words, i32 change) {
  return (u16)(words[tile.first_word + change / 2] >> change % 2 * 16);
}

// This work-item's word of a tile that is stored as a summary and a mask.
FUNCTION u32 stored_word(Tile tile, const GLOBAL u32* words) {
  const GLOBAL u32* const mine = words + tile.first_word;
  if ((mine[warp_id()] >> lane_id() & 1) == 0) return 0;
  i32 earlier_words = popcount32(mine[warp_id()] & ((1u << lane_id()) - 1));
  for (i32 warp = 0; warp < warp_id(); ++warp) earlier_words += popcount32(mine[warp]);
  return mine[SUMMARY_WORDS + earlier_words];
}
