// Checks and writes the voxels of a patch. `values` are its old or its new ones.

// Lists a tile's offsets from the words in which a patch keeps them.
FUNCTION void read_offsets(Tile tile, const GLOBAL u32* words, LOCAL u16* offsets, Scratch scratch) {
  if (is_list(tile)) {
    NO_UNROLL for (i32 change = local_id(); change < tile.changes; change += GROUP_SIZE) {
      offsets[slot_of(change)] = listed_offset(tile, words, change);
    }
  }
  list_offsets(is_list(tile) ? 0 : stored_word(tile, words), offsets, scratch);
}

// Counts the voxels of each tile that do not hold their value.
KERNEL void diff_check(i64 first_tile, IN(array), IN(dirty), IN(words), IN(values), OUT(mismatches),
                       AxisTable axes) {
  OPEN(const u8, array);
  OPEN(const DirtyTile, dirty);
  OPEN(const u32, words);
  OPEN(const Voxel, values);
  OPEN(u16, mismatches);
  GROUP_SCRATCH;
  TILE_OFFSETS;
  const Tile tile = open_tile(dirty + first_tile + group_id());
  read_offsets(tile, words, offsets, scratch);
  u32 mine = 0;
  for (i32 change = local_id(); change < tile.changes; change += GROUP_SIZE) {
    const Offsets at = locate_change(&axes, tile, offsets, change);
    mine += read_voxel(array, at.of[FIRST_ARRAY]) != values[tile.first_change + change];
  }
  const u32 all = group_sum_u32(mine, scratch);
  if (local_id() == 0) mismatches[first_tile + group_id()] = (u16)all;
}

KERNEL void diff_write(i64 first_tile, OUT(array), IN(dirty), IN(words), IN(values), AxisTable axes) {
  OPEN(u8, array);
  OPEN(const DirtyTile, dirty);
  OPEN(const u32, words);
  OPEN(const Voxel, values);
  GROUP_SCRATCH;
  TILE_OFFSETS;
  const Tile tile = open_tile(dirty + first_tile + group_id());
  read_offsets(tile, words, offsets, scratch);
  for (i32 change = local_id(); change < tile.changes; change += GROUP_SIZE) {
    const Offsets at = locate_change(&axes, tile, offsets, change);
    voxel_at(array, at.of[FIRST_ARRAY]) = values[tile.first_change + change];
  }
}
