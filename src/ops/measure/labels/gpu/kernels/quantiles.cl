// The search for one quantile of every cell; see quantiles.h. A cell has SIDES brackets and histograms.

// A warp counts for a few large labels in local memory, or their pixels would queue for their bins. There the
// two sides of a bin share a word.
#define LOCAL_BITS 2
#define LOCAL_ROWS (1 << LOCAL_BITS)
#define LEAST_LARGE_COUNT 4096
#define NO_BIN (-1)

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

KERNEL void count_in_brackets(Shuffle tiles, IN(keys), IN(values), TileGeometry geometry, ID_TABLE,
                              IN(brackets), i32 bin_bits, INOUT(bins)) {
  SHARED u32 origin[MOST_AXES];
  SHARED u32 slot_rows[LOCAL_ROWS];
  SHARED u32 counts[LOCAL_ROWS << MOST_GPU_BIN_BITS];
  OPEN(const Key, keys);
  OPEN(const T, values);
  OPEN_ID_TABLE;
  OPEN(const struct Bracket, brackets);
  OPEN(BinCount, bins);
  const i32 bin_mask = (1 << bin_bits) - 1;
  Tile tile;
  find_tile(&tile, origin, &geometry, own_tile(tiles));
  if (local_id() < LOCAL_ROWS) slot_rows[local_id()] = 0;
  for (i32 i = local_id(); i < LOCAL_ROWS << bin_bits; i += GROUP_SIZE) counts[i] = 0;
  sync_group();

  i32 large_row = -1;
  i32 slot = NO_SLOT;
  NO_UNROLL for (i32 first = 0; first < tile.my_items; first += BATCH) {
    PixelBatch batch;
    load_batch(&batch, keys, values, id_table, &geometry, &tile, first);
    const i32* const rows = batch.rows;
    i32 some_bins[BATCH];
    bool is_large[BATCH];
    FOR_EACH_IN_BATCH {
      const GLOBAL struct Bracket* const pair = brackets + cell_in(rows[i]) * SIDES;
      some_bins[i] = bin_of(pair, batch.values[i], bin_bits);
      is_large[i] = pair[0].count + pair[1].count >= 2 * LEAST_LARGE_COUNT;
    }

    FOR_EACH_IN_BATCH if (some_bins[i] != NO_BIN && first + i < tile.my_items) {
      if (is_large[i] && rows[i] != large_row) {
        large_row = rows[i];
        slot = slot_for(slot_rows, LOCAL_BITS, large_row);
      }
      if (is_large[i] && slot != NO_SLOT) {
        atomic_add32(counts + (slot << bin_bits) + (some_bins[i] & bin_mask),
                     some_bins[i] > bin_mask ? 1u << 16 : 1u);
      } else {
        atomic_add32(bins + (cell_in(rows[i]) * SIDES << bin_bits) + some_bins[i], 1u);
      }
    }
  }
  sync_group();

  for (i32 i = local_id(); i < LOCAL_ROWS << bin_bits; i += GROUP_SIZE) {
    const u64 cell = cell_in(slot_rows[i >> bin_bits] - 1);
    UNROLL for (i32 side = 0; side < SIDES; ++side) {
      const u32 count = counts[i] >> 16 * side & 0xffff;
      if (count != 0) atomic_add32(bins + ((cell * SIDES + side) << bin_bits) + (i & bin_mask), count);
    }
  }
}

// Opens the brackets, or narrows them. The word after the bins is raised if one is still open after that.
// Each cell's sides so far go `ranked_step` apart in `ranked`.
KERNEL void update_brackets(i64 first_tile, IN(cells), i64 cell_count, i64 planes, i64 skipped_row,
                            u64 fraction, i32 opens, INOUT(brackets), i32 bin_bits, INOUT(bins), OUT(ranked),
                            i64 ranked_step) {
  OPEN(const struct CellStats, cells);
  OPEN(struct Bracket, brackets);
  OPEN(BinCount, bins);
  OPEN(u64, ranked);
  const i64 cell = (first_tile + group_id()) * GROUP_SIZE + local_id();
  if (cell >= cell_count) return;
  GLOBAL struct Bracket* const pair = brackets + cell * SIDES;
  if (opens) {
    open_brackets(pair, cells + cell, fraction, cell / planes == skipped_row);
  } else {
    narrow_brackets(pair, bins + (cell * SIDES << bin_bits), bin_bits);
  }
  GLOBAL u32* const is_open = bins + (cell_count * SIDES << bin_bits);
  for (i32 side = 0; side < SIDES; ++side) {
    if (!opens && pair[side].width != 0 && stale_peek32(is_open) == 0) atomic_or32(is_open, 1u);
    ranked[cell * ranked_step + side] = pair[side].low;
  }
}
