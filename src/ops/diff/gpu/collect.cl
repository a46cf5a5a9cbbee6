// Gathers the changes of the dirty tiles. Each tile knows where its own go, so the result is in order.

#define CHANGES_IN_FLIGHT 4

typedef struct {
  const GLOBAL u8* before;
  const GLOBAL u8* after;
  GLOBAL Voxel* old_values;  // null if neither side is wanted
  GLOBAL Voxel* new_values;
  GLOBAL i64* indices;  // may be null
  i64 first_index;
} Arrays;

// Takes `count` changes, a group apart. It loads them all before it stores one, so the loads overlap.
FUNCTION void collect_some(Arrays arrays, const AxisTable* axes, Tile tile, const LOCAL u16* offsets,
                           i32 first, i32 count) {
  Voxel was[CHANGES_IN_FLIGHT], is[CHANGES_IN_FLIGHT];
  i64 index[CHANGES_IN_FLIGHT];
  UNROLL for (i32 i = 0; i < CHANGES_IN_FLIGHT; ++i) {
    if (i == count) break;
    const Offsets at = locate_change(axes, tile, offsets, first + i * GROUP_SIZE);
    index[i] = arrays.first_index + at.of[FLAT_INDEX];
    if (arrays.old_values == 0) continue;
    was[i] = read_voxel(arrays.before, at.of[FIRST_ARRAY]);
    is[i] = read_voxel(arrays.after, at.of[SECOND_ARRAY]);
  }
  UNROLL for (i32 i = 0; i < CHANGES_IN_FLIGHT; ++i) {
    if (i == count) break;
    const i64 change = tile.first_change + first + i * GROUP_SIZE;
    if (arrays.indices != 0) arrays.indices[change] = index[i];
    if (arrays.old_values == 0) continue;
    arrays.old_values[change] = was[i];
    arrays.new_values[change] = is[i];
  }
}

FUNCTION void collect_values(Arrays arrays, const AxisTable* axes, Tile tile, const LOCAL u16* offsets) {
  i32 next = local_id();
#if IS_DENSE
  NO_UNROLL for (; next + (CHANGES_IN_FLIGHT - 1) * GROUP_SIZE < tile.changes;
                 next += CHANGES_IN_FLIGHT * GROUP_SIZE) {
    collect_some(arrays, axes, tile, offsets, next, CHANGES_IN_FLIGHT);
  }
#endif
  NO_UNROLL for (; next < tile.changes; next += GROUP_SIZE)
      collect_some(arrays, axes, tile, offsets, next, 1);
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
  const Arrays arrays = {before, after, old_values, new_values, indices, first_index};
  collect_values(arrays, &axes, tile, offsets);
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
  store_positions(tile, masks[tile.index * MASK_WORDS + local_id()], words, offsets, scratch);
  const Arrays arrays = {before, after, old_values, new_values, 0, 0};
  collect_values(arrays, &axes, tile, offsets);
}
