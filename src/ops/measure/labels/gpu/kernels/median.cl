// One round of the search for medians: a histogram of the values inside each bracket.

#define NO_BIN (-1)

KERNEL void count_in_brackets(Shuffle tiles, IN(keys), IN(values), AxisTable pixels, i64 count, i64 planes,
                              i64 plane_stride, ID_TABLE, IN(brackets), i32 bin_bits, INOUT(bins)) {
  OPEN(const Key, keys);
  OPEN(const T, values);
  OPEN_ID_TABLE;
  OPEN(const struct Bracket, brackets);
  OPEN(u64, bins);
  const i64 tile = own_tile(tiles);
  const i64 plane = tile % planes;
  const i64 first = tile / planes * GROUP_SIZE * MEDIAN_PIXELS_PER_ITEM + local_id();
  const i64 end = min(first + GROUP_SIZE * MEDIAN_PIXELS_PER_ITEM, count);

  // Repeats share one atomic, or a flat background would queue for its bin.
  i64 open_bin = NO_BIN;
  u64 repeats = 0;
  for (i64 index = first; index < end; index += GROUP_SIZE) {
    const Offsets at = axis_offsets(&pixels, index);
    const Promoted value = number_in(values[at.of[VALUES] + plane * plane_stride]);
    const i64 cell = row_of(id_table, keys[at.of[KEYS]]) * planes + plane;
    i64 bin = NO_BIN;
    for (i64 i = (cell + 1) * MIDDLES - 1; i >= cell * MIDDLES; --i) {
      const u64 above = ordered_bits(value) - brackets[i].low;
      if (brackets[i].width != 0 && above <= brackets[i].width)
        bin = (i << bin_bits) + (above >> brackets[i].shift);
    }
    if (bin == NO_BIN) continue;
    if (bin != open_bin && repeats > 0) atomic_add64(bins + open_bin, repeats);
    repeats = bin == open_bin ? repeats + 1 : 1;
    open_bin = bin;
  }
  if (repeats > 0) atomic_add64(bins + open_bin, repeats);
}
