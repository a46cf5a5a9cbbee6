// From a count for each tile to a list of the dirty ones. A work-group takes a section of tiles, and the host
// adds up the sections between the two kernels, as it needs the totals to allocate the result.

typedef struct DirtyTile DirtyTile;
typedef struct TileCounts TileCounts;
typedef struct Totals Totals;

#define TILES_PER_ITEM (SECTION_TILES / GROUP_SIZE)

// A section's three sums fit in the fields of one number, so one scan serves them all.
enum { WORDS_SHIFT = 24, DIRTY_TILES_SHIFT = 48, FIELD_MASK = (1 << WORDS_SHIFT) - 1 };
#define changes_in(sums) ((i64)((sums) & FIELD_MASK))
#define words_in(sums) ((i64)((sums) >> WORDS_SHIFT & FIELD_MASK))
#define dirty_tiles_in(sums) ((i64)((sums) >> DIRTY_TILES_SHIFT))

FUNCTION u64 sums_of_tile(const GLOBAL TileCounts* counts, i64 tile, i64 tiles) {
  if (tile >= tiles) return 0;
  const u64 changes = counts[tile].changes;
  return (u64)(changes != 0) << DIRTY_TILES_SHIFT | (u64)counts[tile].words << WORDS_SHIFT | changes;
}

KERNEL void diff_sum_sections(i64 first_section, IN(counts), OUT(totals), i64 tiles) {
  OPEN(const TileCounts, counts);
  OPEN(Totals, totals);
  GROUP_SCRATCH;
  SHARED u32 fewest;
  const i64 section = first_section + group_id();
  if (local_id() == 0) fewest = TILE_VOXELS;
  sync_group();

  u64 mine = 0;
  u32 my_fewest = TILE_VOXELS;
  UNROLL for (i32 i = 0; i < TILES_PER_ITEM; ++i) {
    const u64 sums = sums_of_tile(counts, section * SECTION_TILES + i * GROUP_SIZE + local_id(), tiles);
    if (sums != 0) my_fewest = min(my_fewest, (u32)changes_in(sums));
    mine += sums;
  }
  if (my_fewest < TILE_VOXELS) atomic_min32(&fewest, my_fewest);
  u64 all;
  group_scan_u64(mine, &all, scratch);
  if (local_id() == 0) {
    const Totals found = {dirty_tiles_in(all), words_in(all), changes_in(all), fewest};
    totals[section] = found;
  }
}

// `starts` holds the totals of all the sections before each.
KERNEL void diff_index_tiles(i64 first_section, IN(counts), IN(starts), OUT(dirty), i64 tiles) {
  OPEN(const TileCounts, counts);
  OPEN(const Totals, starts);
  OPEN(DirtyTile, dirty);
  GROUP_SCRATCH;
  const i64 section = first_section + group_id();
  const i64 first = section * SECTION_TILES + local_id() * TILES_PER_ITEM;
  const Totals start = starts[section];

  u64 sums[TILES_PER_ITEM];
  u64 mine = 0;
  UNROLL for (i32 i = 0; i < TILES_PER_ITEM; ++i) mine += sums[i] = sums_of_tile(counts, first + i, tiles);
  u64 all;
  u64 earlier = group_scan_u64(mine, &all, scratch);

  // The tile after the last gives the list its closing entry.
  UNROLL for (i32 i = 0; i < TILES_PER_ITEM; ++i) {
    const DirtyTile entry = {first + i, start.words + words_in(earlier), start.changes + changes_in(earlier)};
    if (sums[i] != 0 || first + i == tiles) dirty[start.dirty_tiles + dirty_tiles_in(earlier)] = entry;
    earlier += sums[i];
  }
}
