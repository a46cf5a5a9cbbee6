// Compares one tile of two arrays in any layout.

#define PACK_VOXELS (PACK_BYTES / VOXEL_BYTES)
#define PACKS_PER_WORD (WORD_BITS / PACK_VOXELS)
#define PACKS_IN_FLIGHT (VOXEL_BYTES == 1 ? 2 : 4)
#define LOOSE_VOXELS_IN_FLIGHT (PACK_VOXELS < 4 ? PACK_VOXELS : 4)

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

// A pack from any address. It reads whole aligned words, so up to MARGIN voxels on either side.
#define MARGIN (VOXEL_BYTES < 4 ? 4 / VOXEL_BYTES : 0)
FUNCTION Pack load_unaligned(const GLOBAL u8* address) {
  const i32 skew = VOXEL_BYTES < 4 ? (i32)(u64)address & 3 : 0;
  const GLOBAL u32* const aligned = (const GLOBAL u32*)(address - skew);
  Voxels voxels;
  UNROLL for (i32 i = 0; i < PACK_BYTES / 4; ++i) {
    voxels.word[i] =
        VOXEL_BYTES < 4 ? (u32)(((u64)aligned[i + 1] << 32 | aligned[i]) >> 8 * skew) : aligned[i];
  }
  return voxels.pack;
}

// The differing bits of the pack's worth of voxels from `first` on, in any layout and perhaps past the
// region's end. It takes them a row at a time, with the widest loads that stay inside the row.
FUNCTION u32 compare_anywhere(const GLOBAL u8* before, const GLOBAL u8* after, const AxisTable* axes,
                              i64 first, i64 voxels) {
  const i64 a_step = IS_DENSE ? VOXEL_BYTES : axes->stride[0][FIRST_ARRAY];
  const i64 b_step = IS_DENSE ? VOXEL_BYTES : axes->stride[0][SECOND_ARRAY];
  u32 bits = 0;
  NO_UNROLL for (i32 done = 0; done < PACK_VOXELS && first + done < voxels;) {
    const Offsets at = locate(axes, first + done);
    const GLOBAL u8* const a = before + at.of[FIRST_ARRAY];
    const GLOBAL u8* const b = after + at.of[SECOND_ARRAY];
    const i64 rest_of_row = axes->extent[0] - at.of[COLUMN];
    const i32 count = (i32)min(rest_of_row, (i64)(PACK_VOXELS - done));
    if (count == PACK_VOXELS && a_step == VOXEL_BYTES && b_step == VOXEL_BYTES) {
      if ((bytes_to_pack_boundary(a) | bytes_to_pack_boundary(b)) == 0) {
        return differing_bits(load_pack(a), load_pack(b));
      }
      if (!IS_DENSE && at.of[COLUMN] >= MARGIN && rest_of_row >= PACK_VOXELS + MARGIN) {
        return differing_bits(load_unaligned(a), load_unaligned(b));
      }
    }
    // Repeating the last voxel needs no branch, so the loads overlap.
    u32 found = 0;
    for (i32 from = 0; from < count; from += LOOSE_VOXELS_IN_FLIGHT) {
      UNROLL for (i32 i = 0; i < LOOSE_VOXELS_IN_FLIGHT; ++i) {
        const i32 voxel = min(from + i, count - 1);
        found |= (u32)(read_voxel(a, voxel * a_step) != read_voxel(b, voxel * b_step)) << voxel;
      }
    }
    bits |= found << done;
    done += count;
  }
  return bits;
}

#define TILE_PACK_BITS SHARED u16 pack_bits[GROUP_SIZE * PACKS_PER_WORD]

// Returns this work-item's word of the tile's mask, and leaves each pack's part of it in `pack_bits`.
FUNCTION u32 compare_tile(const GLOBAL u8* before, const GLOBAL u8* after, const AxisTable* axes, i64 origin,
                          i64 voxels, LOCAL u16* pack_bits) {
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
    NO_UNROLL for (i32 pack = local_id(); pack < GROUP_SIZE * PACKS_PER_WORD; pack += GROUP_SIZE) {
      pack_bits[pack] = (u16)compare_anywhere(before, after, axes, origin + pack * PACK_VOXELS, voxels);
    }
  }
  sync_group();

  // Each work-item assembles one word of the mask.
  u32 word = 0;
  UNROLL for (i32 i = 0; i < PACKS_PER_WORD; ++i) {
    word |= (u32)pack_bits[local_id() * PACKS_PER_WORD + i] << i * PACK_VOXELS;
  }
  return word;
}
