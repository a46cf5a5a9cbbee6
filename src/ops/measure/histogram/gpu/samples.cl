// Walks the samples of a tile, which is some rounds of consecutive packs, and gives each to the kernel's
// `take`. Samples arrive as unsigned `Bits`, so that only a ruler needs their own type.

#define PACK_SAMPLES ((i32)(PACK_BYTES / sizeof(Bits)))
#define ROUND_SAMPLES (GROUP_SIZE * PACKS_PER_ITEM * PACK_SAMPLES)
#define LAST_KEY (~(Key)0)

// As raw_sort_key on the host.
FUNCTION Key key_of(Bits bits) {
  const KeyRule rule = KEY_RULE;
  return key_of_bits(bits, &rule);
}

// As sort_key.
FUNCTION Key sort_key_of(Bits bits) {
  const KeyRule rule = KEY_RULE;
  const f32 value = f32_from_bits((u32)bits);
  const bool is_nan = IS_FLOAT && sizeof(Bits) == 4 ? value != value : is_nan_bits(bits, &rule);
  return is_nan ? LAST_KEY : key_of(bits);
}

typedef struct {
  const GLOBAL Bits* values;
  const GLOBAL u8* mask;
  i32 size;
} Tile;

typedef struct Tiling Tiling;

FUNCTION Tile tile_at(i64 turn, Tiling tiling, const GLOBAL Bits* values, const GLOBAL u8* mask) {
  const i64 index = tiling.is_forwards ? turn : tiling.tiles - 1 - turn;
  const i64 size = tiling.rounds * ROUND_SAMPLES;
  const Tile tile = {values + index * size, HAS_MASK ? mask + index * size : mask,
                     (i32)min(size, tiling.samples - index * size)};
  return tile;
}

FUNCTION bool is_selected(Tile tile, i32 place) { return !HAS_MASK || tile.mask[place] != 0; }

DEFINE_PACK(Values, Bits);

// The mask of one pack of values.
typedef union {
  MASK_WORD word;
  u8 item[PACK_SAMPLES];
} Selection;

typedef struct Taker Taker;
FUNCTION void take(Taker* taker, Bits sample, bool is_selected);

FUNCTION void take_tile(Taker* taker, Tile tile) {
  const bool is_aligned = (u64)tile.values % PACK_BYTES == 0 && (u64)tile.mask % PACK_SAMPLES == 0;
  i32 done = 0;

  // Neighbouring work-items take neighbouring packs. A round's loads come first, so that they overlap.
  NO_UNROLL for (; is_aligned && done + ROUND_SAMPLES <= tile.size; done += ROUND_SAMPLES) {
    Values values[PACKS_PER_ITEM];
    Selection selections[PACKS_PER_ITEM];
    UNROLL for (i32 p = 0; p < PACKS_PER_ITEM; ++p) {
      const i32 place = done + (p * GROUP_SIZE + local_id()) * PACK_SAMPLES;
      values[p].pack = load_pack(tile.values + place);
      if (HAS_MASK) selections[p].word = *(const GLOBAL MASK_WORD*)(tile.mask + place);
    }
    UNROLL for (i32 p = 0; p < PACKS_PER_ITEM; ++p) {
      UNROLL for (i32 i = 0; i < PACK_SAMPLES; ++i) {
        take(taker, values[p].item[i], !HAS_MASK || selections[p].item[i] != 0);
      }
    }
  }

  // The rest, or all of an array that packs cannot address, goes a sample at a time.
  for (i32 place = done + local_id(); place < tile.size; place += GROUP_SIZE) {
    take(taker, tile.values[place], is_selected(tile, place));
  }
}
