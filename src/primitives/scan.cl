// An exclusive prefix sum in place: add up each tile, then scan each from the sum of the tiles before it.

#define TILE_COUNTS (GROUP_SIZE * COUNTS_PER_ITEM)
#define PACKS_PER_ITEM ((i32)(COUNTS_PER_ITEM * sizeof(Count) / PACK_BYTES))

// The counts of one work-item.
typedef union {
  Pack pack[PACKS_PER_ITEM];
  Count item[COUNTS_PER_ITEM];
} Counts;

// For every tile but the last, so they are all whole.
KERNEL void sum_tiles(i64 first_tile, IN(counts), OUT(sums)) {
  OPEN(const Count, counts);
  OPEN(Count, sums);
  GROUP_SCRATCH;
  const i64 tile = first_tile + group_id();
  Count mine = 0;
  UNROLL for (i32 i = 0; i < COUNTS_PER_ITEM; ++i) {
    mine += counts[tile * TILE_COUNTS + i * GROUP_SIZE + local_id()];
  }
  Count all;
  group_scan(mine, &all, scratch);
  if (local_id() == 0) sums[tile] = all;
}

KERNEL void scan_tiles(i64 first_tile, INOUT(counts), IN(sums), i64 size, i32 are_sums_scanned) {
  OPEN(Count, counts);
  OPEN(const Count, sums);
  GROUP_SCRATCH;
  const i64 tile = first_tile + group_id();
  const i64 first = tile * TILE_COUNTS + local_id() * COUNTS_PER_ITEM;
  const bool has_packs = first + COUNTS_PER_ITEM < size && bytes_to_pack_boundary(counts) == 0;

  Counts own;
  if (has_packs) {
    UNROLL for (i32 p = 0; p < PACKS_PER_ITEM; ++p) own.pack[p] = ((GLOBAL Pack*)(counts + first))[p];
  } else {
    UNROLL for (i32 i = 0; i < COUNTS_PER_ITEM; ++i) own.item[i] =
        first + i < size - 1 ? counts[first + i] : 0;
  }

  // The sum of the tiles before this one.
  Count earlier = 0;
  if (are_sums_scanned) {
    if (local_id() == 0) earlier = sums[tile];
  } else {
    for (i64 other = local_id(); other < tile; other += GROUP_SIZE) earlier += sums[other];
  }
  Count start, all;
  group_scan(earlier, &start, scratch);

  Count mine = 0;
  UNROLL for (i32 i = 0; i < COUNTS_PER_ITEM; ++i) mine += own.item[i];
  Count before = start + group_scan(mine, &all, scratch);
  UNROLL for (i32 i = 0; i < COUNTS_PER_ITEM; ++i) {
    const Count count = own.item[i];
    own.item[i] = before;
    before += count;
  }

  if (has_packs) {
    UNROLL for (i32 p = 0; p < PACKS_PER_ITEM; ++p)((GLOBAL Pack*)(counts + first))[p] = own.pack[p];
  } else {
    UNROLL for (i32 i = 0; i < COUNTS_PER_ITEM; ++i) {
      if (first + i < size) counts[first + i] = own.item[i];
    }
  }
}
