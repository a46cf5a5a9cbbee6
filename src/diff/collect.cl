// Gathers the changes of the dirty tiles. Each tile knows where its own go, so the result is in order.

#define CHANGES_IN_FLIGHT (IS_DENSE ? 4 : 1)

// `indices` may be null.
FUNCTION void collect_values(const GLOBAL u8* before, const GLOBAL u8* after, const AxisTable* axes,
                             Tile tile, const LOCAL u16* offsets, GLOBAL Voxel* old_values,
                             GLOBAL Voxel* new_values, GLOBAL i64* indices, i64 first_index) {
  NO_UNROLL for (i32 first = local_id(); first < tile.changes; first += CHANGES_IN_FLIGHT * GROUP_SIZE) {
    Voxel was[CHANGES_IN_FLIGHT], is[CHANGES_IN_FLIGHT];
    i64 index[CHANGES_IN_FLIGHT];
    UNROLL for (i32 i = 0; i < CHANGES_IN_FLIGHT; ++i) {
      const Offsets at = locate_change(axes, tile, offsets, min(first + i * GROUP_SIZE, tile.changes - 1));
      was[i] = voxel_at(before, at.of[FIRST_ARRAY]);
      is[i] = voxel_at(after, at.of[SECOND_ARRAY]);
      index[i] = first_index + at.of[FLAT_INDEX];
    }
    UNROLL for (i32 i = 0; i < CHANGES_IN_FLIGHT; ++i) {
      if (first + i * GROUP_SIZE < tile.changes) {
        const i64 change = tile.first_change + first + i * GROUP_SIZE;
        old_values[change] = was[i];
        new_values[change] = is[i];
        if (indices != 0) indices[change] = index[i];
      }
    }
  }
}

// With a flat index for each change.
KERNEL void diff_list(i64 first_tile, IN(before), IN(after), IN(masks), IN(dirty), OUT(old_values),
                      OUT(new_values), OUT(indices), AxisTable axes, i64 first_index) {
  OPEN(const u8, before);
  OPEN(const u8, after);
  OPEN(const u32, masks);
  OPEN(const DirtyTile, dirty);
  OPEN(Voxel, old_values);
  OPEN(Voxel, new_values);
  OPEN(i64, indices);
  GROUP_SCRATCH;
  TILE_OFFSETS;
  const Tile tile = open_tile(dirty + first_tile + group_id());
  list_offsets(masks[tile.index * MASK_WORDS + local_id()], offsets, scratch);
  collect_values(before, after, &axes, tile, offsets, old_values, new_values, indices, first_index);
}

// With the positions as a patch keeps them.
KERNEL void diff_record(i64 first_tile, IN(before), IN(after), IN(masks), IN(dirty), OUT(old_values),
                        OUT(new_values), OUT(words), AxisTable axes) {
  OPEN(const u8, before);
  OPEN(const u8, after);
  OPEN(const u32, masks);
  OPEN(const DirtyTile, dirty);
  OPEN(Voxel, old_values);
  OPEN(Voxel, new_values);
  OPEN(u32, words);
  GROUP_SCRATCH;
  TILE_OFFSETS;
  const Tile tile = open_tile(dirty + first_tile + group_id());
  const u32 word = masks[tile.index * MASK_WORDS + local_id()];
  const u32 summary = warp_ballot(word != 0, scratch);
  const i32 earlier_words = list_offsets(word, offsets, scratch);

  GLOBAL u32* const mine = words + tile.first_word;
  if (is_list(tile)) {
    NO_UNROLL for (i32 pair = local_id(); pair < tile.words; pair += GROUP_SIZE) {
      const u32 second = 2 * pair + 1 < tile.changes ? offsets[slot_of(2 * pair + 1)] : 0;
      mine[pair] = second << 16 | offsets[slot_of(2 * pair)];
    }
  } else {
    if (lane_id() == 0) mine[warp_id()] = summary;
    if (word != 0) mine[SUMMARY_WORDS + earlier_words] = word;
  }
  collect_values(before, after, &axes, tile, offsets, old_values, new_values, 0, 0);
}
