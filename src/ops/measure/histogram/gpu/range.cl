// Finds the least and the greatest key of each tile, among those within a range.

// Both ends are kept as distances from the range's own; see range_at_distances.
struct Taker {
  Key first_key;
  Key last_key;
  Key above_first;
  Key below_last;
};

FUNCTION void take(Taker* taker, Bits sample, bool is_selected) {
  if (!is_selected) return;
  const Key key = key_of(sample);
  taker->above_first = min(taker->above_first, (Key)(key - taker->first_key));
  taker->below_last = min(taker->below_last, (Key)(taker->last_key - key));
}

KERNEL void find_range(i64 first_tile, IN(values), IN(mask), Tiling tiling, u64 first_key, u64 last_key,
                       OUT(ends)) {
  OPEN(const Bits, values);
  OPEN(const u8, mask);
  OPEN(Key, ends);
  GROUP_SCRATCH;
  SHARED Key warp_ends[WARPS_PER_GROUP][2];

  const i64 tile = first_tile + group_id();
  Taker taker = {(Key)first_key, (Key)last_key, LAST_KEY, LAST_KEY};
  take_tile(&taker, tile_at(tile, tiling, values, mask));

  const Key above_first = warp_min_key(taker.above_first, scratch);
  const Key below_last = warp_min_key(taker.below_last, scratch);
  if (lane_id() == 0) {
    warp_ends[warp_id()][0] = above_first;
    warp_ends[warp_id()][1] = below_last;
  }
  sync_group();
  if (local_id() < 2) {
    Key least = LAST_KEY;
    for (i32 warp = 0; warp < WARPS_PER_GROUP; ++warp) least = min(least, warp_ends[warp][local_id()]);
    ends[2 * tile + local_id()] = least;
  }
}
