// The only pass over the whole region: it counts each tile's changes, and stores the masks of the dirty ones.

#define PACK_VOXELS (PACK_BYTES / VOXEL_BYTES)
#define PACKS_PER_WORD (WORD_BITS / PACK_VOXELS)
#define PACKS_IN_FLIGHT (VOXEL_BYTES == 1 ? 2 : 4)
#define LOOSE_VOXELS_IN_FLIGHT (PACK_VOXELS < 4 ? PACK_VOXELS : 4)

DEFINE_PACK(Voxels, Voxel);

// Bit i is set if voxel i differs.
FUNCTION u32 differing_bits(Pack first, Pack second) {
  Voxels a, b;
  a.pack = first;
  b.pack = second;
  u32 bits = 0;
#if VOXEL_BYTES == 1
  UNROLL for (i32 i = 0; i < PACK_BYTES / 4; ++i) {
    // Set the top bit of each byte that is not 0, then gather the four with one product.
    const u32 flipped = a.word[i] ^ b.word[i];
    const u32 tops = (((flipped & 0x7f7f7f7fu) + 0x7f7f7f7fu) | flipped) & 0x80808080u;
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
        found |= (u32)(voxel_at(a, voxel * a_step) != voxel_at(b, voxel * b_step)) << voxel;
      }
    }
    bits |= found << done;
    done += count;
  }
  return bits;
}

KERNEL void diff_compare(i64 first_tile, IN(before), IN(after), OUT(counts), OUT(masks), AxisTable axes,
                         i64 voxels) {
  OPEN(const u8, before);
  OPEN(const u8, after);
  OPEN(TileCounts, counts);
  OPEN(u32, masks);
  GROUP_SCRATCH;
  SHARED u16 pack_bits[GROUP_SIZE * PACKS_PER_WORD];
  const i64 tile = first_tile + group_id();
  const i64 origin = tile * TILE_VOXELS;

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
      pack_bits[pack] = (u16)compare_anywhere(before, after, &axes, origin + pack * PACK_VOXELS, voxels);
    }
  }
  sync_group();

  // Each work-item assembles one word of the mask, and the group counts its bits and its words.
  u32 word = 0;
  UNROLL for (i32 i = 0; i < PACKS_PER_WORD; ++i) {
    word |= (u32)pack_bits[local_id() * PACKS_PER_WORD + i] << i * PACK_VOXELS;
  }
  const u32 all = group_sum_u32((u32)(word != 0) << 16 | popcount32(word), scratch);
  const u32 changes = all & 0xffff;
  if (changes != 0) masks[tile * MASK_WORDS + local_id()] = word;
  if (local_id() == 0) {
    const TileCounts found = {(u16)min(LIST_WORDS(changes), SUMMARY_WORDS + (all >> 16)), (u16)changes};
    counts[tile] = found;
  }
}
