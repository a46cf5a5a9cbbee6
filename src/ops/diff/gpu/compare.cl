// The only pass over the whole region: it counts each tile's changes, and stores the masks of the dirty ones.

KERNEL void diff_compare(i64 first_tile, IN(before), IN(after), OUT(counts), OUT(masks), AxisTable axes,
                         RowAids aids, i64 voxels) {
  OPEN(const u8, before);
  OPEN(const u8, after);
  OPEN(TileCounts, counts);
  OPEN(u32, masks);
  GROUP_SCRATCH;
  TILE_PACK_BITS;
  const i64 tile = first_tile + group_id();
  const u32 word = compare_tile(before, after, &axes, &aids, tile * TILE_VOXELS, voxels, pack_bits);
  const TileCounts found = tile_counts(group_sum_u32(word_counts(word), scratch));
  if (found.changes != 0) masks[tile * MASK_WORDS + local_id()] = word;
  if (local_id() == 0) counts[tile] = found;
}
