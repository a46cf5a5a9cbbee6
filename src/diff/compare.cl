// The only pass over the whole region: it counts each tile's changes, and stores the masks of the dirty ones.

#define PACK_VOXELS (PACK_BYTES / VOXEL_BYTES)
#define PACKS_PER_WORD (WORD_BITS / PACK_VOXELS)
#define PACKS_IN_FLIGHT (VOXEL_BYTES == 1 ? 2 : 4)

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

// The same for the PACK_VOXELS voxels from `first` on, in any layout and perhaps past the region's end.
FUNCTION u32 compare_anywhere(const GLOBAL u8* before, const GLOBAL u8* after, const AxisTable* axes,
                              i64 first, i64 voxels) {
  u32 bits = 0;
#if !IS_DENSE
  const i64 row_length = axes->extent[0];
  if (first < voxels && (i64)((u64)first % (u64)row_length) + PACK_VOXELS <= row_length) {
    const Offsets at = locate(axes, first);
    const GLOBAL u8* const a = before + at.of[FIRST_ARRAY];
    const GLOBAL u8* const b = after + at.of[SECOND_ARRAY];
    const i64 a_step = axes->stride[0][FIRST_ARRAY];
    const i64 b_step = axes->stride[0][SECOND_ARRAY];
    if (a_step == VOXEL_BYTES && b_step == VOXEL_BYTES &&
        (bytes_to_pack_boundary(a) | bytes_to_pack_boundary(b)) == 0) {
      return differing_bits(load_pack(a), load_pack(b));
    }
    UNROLL for (i32 i = 0; i < PACK_VOXELS; ++i) {
      bits |= (u32)(voxel_at(a, i * a_step) != voxel_at(b, i * b_step)) << i;
    }
    return bits;
  }
#endif
  NO_UNROLL for (i32 i = 0; i < PACK_VOXELS && first + i < voxels; ++i) {
    const Offsets at = locate(axes, first + i);
    bits |= (u32)(voxel_at(before, at.of[FIRST_ARRAY]) != voxel_at(after, at.of[SECOND_ARRAY])) << i;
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
