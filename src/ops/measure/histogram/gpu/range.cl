// Finds the least and the greatest key of each tile, among those within a range.
//
// With LOW_BITS, it also counts the keys by that many of their bits. Most images of integers have so few
// values that this tells them apart, and saves a second read.

#define LOW_VALUES (1 << LOW_BITS)

// Both ends are kept as distances from the range's own; see range_at_distances.
struct Taker {
  Key first_key;
  Key last_key;
  Key above_first;
  Key below_last;
  LOCAL u32* counts;
};

FUNCTION void take(Taker* taker, Bits sample, bool is_selected) {
  if (!is_selected) return;
  const Key key = key_of(sample);
  taker->above_first = min(taker->above_first, (Key)(key - taker->first_key));
  taker->below_last = min(taker->below_last, (Key)(taker->last_key - key));
  if (LOW_BITS > 0) atomic_add32(taker->counts + key % LOW_VALUES, 1u);
}

KERNEL void find_range(i64 first_tile, IN(values), IN(mask), Tiling tiling, u64 first_key, u64 last_key,
                       OUT(ends), INOUT(totals)) {
  OPEN(const Bits, values);
  OPEN(const u8, mask);
  OPEN(Key, ends);
  OPEN(u32, totals);
  GROUP_SCRATCH;
  SHARED u32 counts[LOW_VALUES];
  SHARED Key warp_ends[WARPS_PER_GROUP][2];

#if LOW_BITS
  for (i32 i = local_id(); i < LOW_VALUES; i += GROUP_SIZE) counts[i] = 0;
  sync_group();
#endif
  const i64 tile = first_tile + group_id();
  Taker taker = {(Key)first_key, (Key)last_key, LAST_KEY, LAST_KEY, counts};
  take_tile(&taker, tile_at(tile, tiling, values, mask));

  const Key above_first = warp_min_key(taker.above_first, scratch);
  const Key below_last = warp_min_key(taker.below_last, scratch);
  if (lane_id() == 0) {
    warp_ends[warp_id()][0] = above_first;
    warp_ends[warp_id()][1] = below_last;
  }
  sync_group();
  Key least[2] = {LAST_KEY, LAST_KEY};
  for (i32 warp = 0; warp < WARPS_PER_GROUP; ++warp) {
    least[0] = min(least[0], warp_ends[warp][0]);
    least[1] = min(least[1], warp_ends[warp][1]);
  }
  if (local_id() < 2) ends[2 * tile + local_id()] = local_id() == 0 ? least[0] : least[1];

  // The counts are of no use if this tile alone has too wide a range.
  const Key span = (Key)(last_key - first_key) - least[0] - least[1];
  for (i32 i = local_id(); LOW_BITS > 0 && span < LOW_VALUES && i < LOW_VALUES; i += GROUP_SIZE) {
    // Tiles start at different places, so that they do not queue for the same words.
    const u32 low = (i + (u32)tile * GROUP_SIZE) % LOW_VALUES;
    if (counts[low] != 0) atomic_add32(totals + low, counts[low]);
  }
}
