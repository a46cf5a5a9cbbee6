// From a count for each tile to a list of the dirty ones. A work-group takes a section of tiles. Between the
// two kernels the host reads the sections' totals, to allocate the result.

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

FUNCTION Totals sum_section(const GLOBAL TileCounts* counts, i64 section, i64 tiles, LOCAL u32* fewest,
                            Scratch scratch) {
  if (local_id() == 0) *fewest = TILE_VOXELS;
  sync_group();

  u64 mine = 0;
  u32 my_fewest = TILE_VOXELS;
  UNROLL for (i32 i = 0; i < TILES_PER_ITEM; ++i) {
    const u64 sums = sums_of_tile(counts, section * SECTION_TILES + i * GROUP_SIZE + local_id(), tiles);
    if (sums != 0) my_fewest = min(my_fewest, (u32)changes_in(sums));
    mine += sums;
  }
  if (my_fewest < TILE_VOXELS) atomic_min32(fewest, my_fewest);
  u64 all;
  group_scan_u64(mine, &all, scratch);
  const Totals found = {dirty_tiles_in(all), words_in(all), changes_in(all), *fewest};
  return found;
}

KERNEL void diff_sum_sections(i64 first_section, IN(counts), OUT(totals), i64 tiles) {
  OPEN(const TileCounts, counts);
  OPEN(Totals, totals);
  GROUP_SCRATCH;
  SHARED u32 fewest;
  const i64 section = first_section + group_id();
  const Totals found = sum_section(counts, section, tiles, &fewest, scratch);
  if (local_id() == 0) totals[section] = found;
}

// The same, and the union of the dirty tiles' footprints.
KERNEL void delta_sum_sections(i64 first_section, IN(counts), IN(footprints), INOUT(totals), INOUT(unions),
                               i64 tiles, i32 rank) {
  OPEN(const TileCounts, counts);
  OPEN(const Footprint, footprints);
  OPEN(Totals, totals);
  OPEN(Footprint, unions);
  GROUP_SCRATCH;
  SHARED u32 fewest;
  SHARED Footprint all;
  const i64 section = first_section + group_id();
  clear_footprint(&all);
  const Totals found = sum_section(counts, section, tiles, &fewest, scratch);

  UNROLL for (i32 i = 0; i < TILES_PER_ITEM; ++i) {
    const i64 tile = section * SECTION_TILES + i * GROUP_SIZE + local_id();
    if (sums_of_tile(counts, tile, tiles) == 0) continue;
    const Footprint one = footprints[tile];
    atomic_add32(&all.changes, one.changes);
    UNROLL for (i32 axis = 0; axis < FOOTPRINT_AXES; ++axis) {
      if (axis < rank) widen_footprint(&all, axis, one.low[axis], one.high[axis]);
    }
  }
  sync_group();
  if (local_id() == 0) {
    totals[section] = found;
    unions[section] = all;
  }
}

// The totals of the sections before one. There is a section for every 2^23 voxels, so each work-group can
// add them up sooner than another launch could.
FUNCTION Totals totals_before(const GLOBAL Totals* totals, i64 section, Scratch scratch) {
  u64 dirty_tiles = 0, words = 0, changes = 0;
  for (i64 earlier = local_id(); earlier < section; earlier += GROUP_SIZE) {
    dirty_tiles += totals[earlier].dirty_tiles;
    words += totals[earlier].words;
    changes += totals[earlier].changes;
  }
  group_scan_u64(dirty_tiles, &dirty_tiles, scratch);
  group_scan_u64(words, &words, scratch);
  group_scan_u64(changes, &changes, scratch);
  const Totals sum = {(i64)dirty_tiles, (i64)words, (i64)changes, 0};
  return sum;
}

KERNEL void diff_index_tiles(i64 first_section, IN(counts), IN(totals), OUT(dirty), i64 tiles) {
  OPEN(const TileCounts, counts);
  OPEN(const Totals, totals);
  OPEN(DirtyTile, dirty);
  GROUP_SCRATCH;
  const i64 section = first_section + group_id();
  const i64 first = section * SECTION_TILES + local_id() * TILES_PER_ITEM;

  u64 sums[TILES_PER_ITEM];
  u64 mine = 0;
  UNROLL for (i32 i = 0; i < TILES_PER_ITEM; ++i) mine += sums[i] = sums_of_tile(counts, first + i, tiles);
  const Totals start = totals_before(totals, section, scratch);
  u64 all;
  u64 earlier = group_scan_u64(mine, &all, scratch);

  // The tile after the last gives the list its closing entry.
  UNROLL for (i32 i = 0; i < TILES_PER_ITEM; ++i) {
    const i64 index = first + i == tiles ? 0 : first + i;
    const DirtyTile entry = {index, start.words + words_in(earlier), start.changes + changes_in(earlier)};
    if (sums[i] != 0 || first + i == tiles) dirty[start.dirty_tiles + dirty_tiles_in(earlier)] = entry;
    earlier += sums[i];
  }
}
