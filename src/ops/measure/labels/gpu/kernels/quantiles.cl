// The search for one quantile of every cell; see quantiles.h. A cell has SIDES brackets and histograms.

// A warp counts for a few large labels in local memory, or their pixels would queue for their bins. There the
// two sides of a bin share a word.
#define LOCAL_ROWS 4
#define LEAST_LARGE_COUNT 4096
#define NO_SLOT (-1)
#define NO_BIN (-1)
// Each step of a look-up is taken for this many pixels at once, so that their waits overlap.
#define BATCH 8
#define FOR_EACH_IN_BATCH UNROLL for (i32 i = 0; i < BATCH; ++i)

// `slot_rows` has one more than each slot's row, or 0.
FUNCTION i32 slot_for(LOCAL u32* slot_rows, u32 row) {
  i32 found = NO_SLOT;
  NO_UNROLL for (i32 slot = 0; slot < LOCAL_ROWS && found == NO_SLOT; ++slot) {
    const u32 held = atomic_cas32(slot_rows + slot, 0u, row + 1);
    if (held == 0 || held == row + 1) found = slot;
  }
  return found;
}

// Among the histograms of a pair of brackets. The first wins if they are the same.
FUNCTION i32 bin_of(const GLOBAL struct Bracket* pair, OrderedBits value, i32 bin_bits) {
  i32 bin = NO_BIN;
  UNROLL for (i32 side = SIDES - 1; side >= 0; --side) {
    const OrderedBits above = value - (OrderedBits)pair[side].low;
    const OrderedBits width = (OrderedBits)pair[side].width;
    const i32 own = (side << bin_bits) + (i32)(above >> shift_of(width, bin_bits));
    bin = width != 0 && above <= width ? own : bin;
  }
  return bin;
}

// There are far fewer than 2^32 planes, as each has records in the device's memory.
#define cell_in(row) ((u64)(u32)(row) * (u32)geometry.planes + (u32)tile.plane)

KERNEL void count_in_brackets(Shuffle tiles, IN(keys), IN(values), TileGeometry geometry, ID_TABLE, IN(cells),
                              IN(brackets), i32 bin_bits, INOUT(bins)) {
  SHARED i64 origin[MOST_AXES];
  SHARED u32 slot_rows[LOCAL_ROWS];
  SHARED u32 counts[LOCAL_ROWS << MOST_GPU_BIN_BITS];
  OPEN(const Key, keys);
  OPEN(const T, values);
  OPEN_ID_TABLE;
  OPEN(const struct CellStats, cells);
  OPEN(const struct Bracket, brackets);
  OPEN(u64, bins);
  const i32 bin_mask = (1 << bin_bits) - 1;
  Tile tile;
  find_tile(&tile, origin, &geometry, own_tile(tiles));
  if (local_id() < LOCAL_ROWS) slot_rows[local_id()] = 0;
  for (i32 i = local_id(); i < LOCAL_ROWS << bin_bits; i += GROUP_SIZE) counts[i] = 0;
  sync_group();

  const GLOBAL Key* key = keys + tile.first[KEYS];
  const GLOBAL T* value = values + tile.first[VALUES];
  i32 large_row = -1;
  i32 slot = NO_SLOT;
  NO_UNROLL for (i32 left = tile.my_items; left > 0; left -= BATCH) {
    Key some_keys[BATCH];
    OrderedBits some_values[BATCH];
    FOR_EACH_IN_BATCH {
      some_keys[i] = i < left ? *key : some_keys[0];
      some_values[i] = i < left ? ordered_bits(number_in(*value)) : 0;
      key += geometry.item_stride[KEYS];
      value += geometry.item_stride[VALUES];
    }
    i32 rows[BATCH];
    FOR_EACH_IN_BATCH rows[i] = row_if_small(id_table, some_keys[i]);
    FOR_EACH_IN_BATCH if (rows[i] < 0) {
      rows[i] = i > 0 && some_keys[i] == some_keys[max(i - 1, 0)] ? rows[max(i - 1, 0)]
                                                                  : row_of(id_table, some_keys[i]);
    }
    i32 some_bins[BATCH];
    bool is_large[BATCH];
    FOR_EACH_IN_BATCH {
      const u64 cell = cell_in(rows[i]);
      some_bins[i] = bin_of(brackets + cell * SIDES, some_values[i], bin_bits);
      is_large[i] = cells[cell].count >= LEAST_LARGE_COUNT;
    }

    FOR_EACH_IN_BATCH if (some_bins[i] != NO_BIN && i < left) {
      if (is_large[i] && rows[i] != large_row) {
        large_row = rows[i];
        slot = slot_for(slot_rows, large_row);
      }
      if (is_large[i] && slot != NO_SLOT) {
        atomic_add32(counts + (slot << bin_bits) + (some_bins[i] & bin_mask),
                     some_bins[i] > bin_mask ? 1u << 16 : 1u);
      } else {
        atomic_add64(bins + (cell_in(rows[i]) * SIDES << bin_bits) + some_bins[i], (u64)1);
      }
    }
  }
  sync_group();

  for (i32 i = local_id(); i < LOCAL_ROWS << bin_bits; i += GROUP_SIZE) {
    const u64 cell = cell_in(slot_rows[i >> bin_bits] - 1);
    UNROLL for (i32 side = 0; side < SIDES; ++side) {
      const u64 count = counts[i] >> 16 * side & 0xffff;
      if (count != 0) atomic_add64(bins + ((cell * SIDES + side) << bin_bits) + (i & bin_mask), count);
    }
  }
}

// Opens the brackets, or narrows them. The word after the bins is raised if one is still open. Each cell's
// sides so far go `ranked_step` apart in `ranked`.
KERNEL void update_brackets(i64 first_tile, IN(cells), i64 cell_count, i64 planes, i64 skipped_row,
                            f64 fraction, i32 opens, INOUT(brackets), i32 bin_bits, INOUT(bins), OUT(ranked),
                            i64 ranked_step) {
  OPEN(const struct CellStats, cells);
  OPEN(struct Bracket, brackets);
  OPEN(u64, bins);
  OPEN(u64, ranked);
  const i64 cell = (first_tile + group_id()) * GROUP_SIZE + local_id();
  if (cell >= cell_count) return;
  GLOBAL struct Bracket* const pair = brackets + cell * SIDES;
  if (opens) {
    open_brackets(pair, cells + cell, fraction);
  } else {
    narrow_brackets(pair, bins + (cell * SIDES << bin_bits), bin_bits);
  }
  GLOBAL u32* const is_open = (GLOBAL u32*)(bins + (cell_count * SIDES << bin_bits));
  for (i32 side = 0; side < SIDES; ++side) {
    if (cell / planes == skipped_row) pair[side].width = 0;
    if (pair[side].width != 0 && stale_peek32(is_open) == 0) atomic_or32(is_open, 1u);
    ranked[cell * ranked_step + side] = pair[side].low;
  }
}
