// Compares one tile of two arrays in any layout.

#define PACK_VOXELS (PACK_BYTES / VOXEL_BYTES)
#define PACKS_PER_WORD (WORD_BITS / PACK_VOXELS)
#define PACKS_IN_FLIGHT (VOXEL_BYTES == 1 ? 2 : 4)
#define LOOSE_VOXELS_IN_FLIGHT 4

// Unless the arrays are dense, a work-item compares a stretch of two packs' worth of voxels at a time.
#define STRETCH_WORDS (2 * PACK_BYTES / 4)
#define STRETCH_VOXELS (2 * PACK_VOXELS)
#define TILE_STRETCHES (TILE_VOXELS / STRETCH_VOXELS)
// Rows are long if no more than this many end in a tile.
#define MOST_LONG_ROWS 32

typedef struct RowAids RowAids;
DEFINE_PACK(Voxels, Voxel);

// The top bit of each byte that is not 0.
FUNCTION u32 nonzero_bytes(u32 word) { return (((word & 0x7f7f7f7fu) + 0x7f7f7f7fu) | word) & 0x80808080u; }

// Bit i is set if voxel i differs.
FUNCTION u32 differing_bits(Pack first, Pack second) {
  Voxels a, b;
  a.pack = first;
  b.pack = second;
  u32 bits = 0;
#if VOXEL_BYTES == 1
  UNROLL for (i32 i = 0; i < PACK_BYTES / 4; ++i) {
    // Mark each byte that differs in its top bit, then gather the four with one product.
    const u32 tops =
        IS_BOOL ? nonzero_bytes(a.word[i]) ^ nonzero_bytes(b.word[i]) : nonzero_bytes(a.word[i] ^ b.word[i]);
    bits |= tops * 0x00204081u >> 28 << 4 * i;
  }
#else
  UNROLL for (i32 i = 0; i < PACK_VOXELS; ++i) bits |= (u32)(a.item[i] != b.item[i]) << i;
#endif
  return bits;
}

typedef union {
  Pack pack[3];
  u32 word[3 * PACK_BYTES / 4];
} Stretch;

// Leaves the `bytes` from any address at the start of a stretch. It reads the aligned packs that hold them.
FUNCTION Stretch load_stretch(const GLOBAL u8* address, i32 bytes) {
  const i32 skew = IS_DENSE ? 0 : (i32)(u64)address & (PACK_BYTES - 1);
  const i32 last = (skew + bytes - 1) & -PACK_BYTES;
  Stretch stretch;
  UNROLL for (i32 i = 0; i < 3; ++i) stretch.pack[i] = load_pack(address - skew + min(i * PACK_BYTES, last));
  // In steps of constant size, as registers cannot be indexed.
  UNROLL for (i32 i = 0; i < STRETCH_WORDS + 2; ++i) stretch.word[i] =
      skew & 8 ? stretch.word[i + 2] : stretch.word[i];
  UNROLL for (i32 i = 0; i < STRETCH_WORDS + 1 && VOXEL_BYTES < 8; ++i) stretch.word[i] =
      skew & 4 ? stretch.word[i + 1] : stretch.word[i];
  UNROLL for (i32 i = 0; i < STRETCH_WORDS && VOXEL_BYTES < 4; ++i) stretch.word[i] =
      bytes_from(stretch.word[i], stretch.word[i + 1], skew & 3);
  return stretch;
}

// Returns the quotient, and leaves the remainder. The product is at most 1 too small.
FUNCTION i64 divide(i64* number, i64 divisor, u64 reciprocal) {
  const i64 quotient = (i64)high_product64((u64)*number, reciprocal);
  *number -= quotient * divisor;
  const bool is_short = *number >= divisor;
  if (is_short) *number -= divisor;
  return quotient + is_short;
}

// Like locate, but without a division, and with the coordinate along the row in place of the flat index.
enum { COLUMN = FLAT_INDEX };
FUNCTION Offsets locate_in_row(const AxisTable* axes, const RowAids* aids, i64 position) {
  if (IS_DENSE) return locate(axes, position);
  Offsets at = {{0, 0, 0}};
  UNROLL for (i32 axis = 0; axis < AXIS_TABLE_RANK; ++axis) {
    i64 coordinate = position;
    const bool is_last = axis + 1 == axes->rank;
    if (!is_last) position = divide(&coordinate, axes->extent[axis], aids->reciprocal[axis]);
    at.of[FIRST_ARRAY] += coordinate * axes->stride[axis][FIRST_ARRAY];
    at.of[SECOND_ARRAY] += coordinate * axes->stride[axis][SECOND_ARRAY];
    if (axis == 0) at.of[COLUMN] = coordinate;
    if (is_last) break;
  }
  return at;
}

// The differing bits of `count` voxels of one row, and perhaps others above them.
FUNCTION u32 compare_in_row(const GLOBAL u8* before, const GLOBAL u8* after, const AxisTable* axes,
                            const RowAids* aids, Offsets at, i32 count) {
  const GLOBAL u8* const a = before + at.of[FIRST_ARRAY];
  const GLOBAL u8* const b = after + at.of[SECOND_ARRAY];
  const i64 a_step = IS_DENSE ? VOXEL_BYTES : axes->stride[0][FIRST_ARRAY];
  const i64 b_step = IS_DENSE ? VOXEL_BYTES : axes->stride[0][SECOND_ARRAY];
  const i64 room =
      min(aids->end[FIRST_ARRAY] - at.of[FIRST_ARRAY], aids->end[SECOND_ARRAY] - at.of[SECOND_ARRAY]);
  if (a_step == VOXEL_BYTES && b_step == VOXEL_BYTES && room >= (i64)sizeof(Stretch)) {
    const Stretch was = load_stretch(a, count * VOXEL_BYTES);
    const Stretch is = load_stretch(b, count * VOXEL_BYTES);
    u32 difference = 0;
    UNROLL for (i32 i = 0; i < STRETCH_WORDS; ++i) difference |= was.word[i] ^ is.word[i];
    if (difference == 0) return 0;
    return differing_bits(was.pack[0], is.pack[0]) | differing_bits(was.pack[1], is.pack[1]) << PACK_VOXELS;
  }
  // Repeating the last voxel needs no branch, so the loads overlap.
  u32 bits = 0;
  NO_UNROLL for (i32 from = 0; from < count; from += LOOSE_VOXELS_IN_FLIGHT) {
    UNROLL for (i32 i = 0; i < LOOSE_VOXELS_IN_FLIGHT; ++i) {
      const i32 voxel = min(from + i, count - 1);
      bits |= (u32)(read_voxel(a, voxel * a_step) != read_voxel(b, voxel * b_step)) << voxel;
    }
  }
  return bits;
}

// Fills `pack_bits` for a tile in any layout, which may pass the region's end.
FUNCTION void compare_stretches(const GLOBAL u8* before, const GLOBAL u8* after, const AxisTable* axes,
                                const RowAids* aids, i64 origin, i64 voxels, LOCAL u16* pack_bits) {
  const i64 row = axes->extent[0];
  // A stretch in which a row ends takes two rounds, and would hold up its neighbours. If rows are long, such
  // stretches are left to a few further turns, which one warp takes together.
  const bool defers = !IS_DENSE && row >= TILE_VOXELS / MOST_LONG_ROWS;
  NO_UNROLL for (i32 turn = local_id(); turn < TILE_STRETCHES + (defers ? MOST_LONG_ROWS : 0);
                 turn += GROUP_SIZE) {
    const bool is_deferred = turn >= TILE_STRETCHES;
    i32 stretch = turn;
    if (is_deferred) {
      i64 first_column = origin;
      divide(&first_column, row, aids->reciprocal[0]);
      const i64 row_end = (turn - TILE_STRETCHES + 1) * row - first_column;
      if (row_end >= TILE_VOXELS || origin + row_end > voxels || row_end % STRETCH_VOXELS == 0) continue;
      stretch = (i32)row_end / STRETCH_VOXELS;
    }
    const i64 first = origin + stretch * STRETCH_VOXELS;
    u32 bits = 0;
    bool is_mine = true;
    NO_UNROLL for (i32 done = 0; done < STRETCH_VOXELS && first + done < voxels;) {
      const Offsets at = locate_in_row(axes, aids, first + done);
      const i32 count = (i32)min(row - at.of[COLUMN], (i64)(STRETCH_VOXELS - done));
      is_mine = !defers || is_deferred || count == STRETCH_VOXELS;
      if (!is_mine) break;
      bits |= (compare_in_row(before, after, axes, aids, at, count) & ~0u >> (WORD_BITS - count)) << done;
      done += count;
    }
    if (!is_mine) continue;
    pack_bits[2 * stretch] = (u16)(bits & ((1u << PACK_VOXELS) - 1));
    pack_bits[2 * stretch + 1] = (u16)(bits >> PACK_VOXELS);
  }
}

#define TILE_PACK_BITS SHARED u16 pack_bits[GROUP_SIZE * PACKS_PER_WORD]

// Returns this work-item's word of the tile's mask, and leaves each pack's part of it in `pack_bits`.
FUNCTION u32 compare_tile(const GLOBAL u8* before, const GLOBAL u8* after, const AxisTable* axes,
                          const RowAids* aids, i64 origin, i64 voxels, LOCAL u16* pack_bits) {
  // Neighbouring work-items compare neighbouring packs.
  if (IS_DENSE && origin + TILE_VOXELS <= voxels) {
    NO_UNROLL for (i32 done = 0; done < PACKS_PER_WORD; done += PACKS_IN_FLIGHT) {
      const i32 pack = done * GROUP_SIZE + local_id();
      Pack a[PACKS_IN_FLIGHT], b[PACKS_IN_FLIGHT];
      UNROLL for (i32 i = 0; i < PACKS_IN_FLIGHT; ++i) {
        const i64 offset = origin * VOXEL_BYTES + pack * PACK_BYTES + i * GROUP_SIZE * PACK_BYTES;
        a[i] = load_pack(before + offset);
        b[i] = load_pack(after + offset);
      }
      UNROLL for (i32 i = 0; i < PACKS_IN_FLIGHT; ++i) {
        pack_bits[pack + i * GROUP_SIZE] = (u16)differing_bits(a[i], b[i]);
      }
    }
  } else {
    compare_stretches(before, after, axes, aids, origin, voxels, pack_bits);
  }
  sync_group();

  // Each work-item assembles one word of the mask.
  u32 word = 0;
  UNROLL for (i32 i = 0; i < PACKS_PER_WORD; ++i) {
    word |= (u32)pack_bits[local_id() * PACKS_PER_WORD + i] << i * PACK_VOXELS;
  }
  return word;
}
