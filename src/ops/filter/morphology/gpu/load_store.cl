// Moves a tile between an array and the registers. Whole packs of aligned rows go directly. The rest goes
// through local memory a unit at a time, so that neighbouring work-items still touch neighbouring addresses.

#define LOADS_IN_FLIGHT 8

// Divides numbers below 2^15 by one of them.
FUNCTION u32 reciprocal_of(i32 divisor) { return 0x7fffffffu / (u32)divisor + 1; }
FUNCTION i32 quotient(i32 dividend, u32 reciprocal) { return (i32)high_product32(2 * dividend, reciprocal); }

// The shape of the buffer, and whether the rows of the arrays start at whole packs.
typedef struct {
  i32 row_packs;
  u32 per_row_packs, per_height;
  bool is_aligned;
} Access;

FUNCTION Access access_for(const Tiling* tiling, i32 is_aligned) {
  const i32 row_packs = (i32)((u32)tiling->pitch / PACK_SAMPLES);
  const Access access = {row_packs, reciprocal_of(row_packs), reciprocal_of(tiling->height), is_aligned != 0};
  return access;
}

// The unit at column `x` of a row and its border, of which only the samples from `first` up to `end` count.
FUNCTION Unit unit_near_border(const GLOBAL Unit* row, const Tiling* tiling, i64 x, i32 first, i32 end,
                               Unit outside) {
#if SAMPLE_BITS == 1
  if (x >= 0 && x + UNIT_SAMPLES <= tiling->width) return row[x / UNIT_SAMPLES];
  Unit unit = 0;
  NO_UNROLL for (i32 bit = max(first, 0); bit < min(end, UNIT_SAMPLES); ++bit) {
    const i64 column = source_column(tiling, x + bit);
    const Unit source = column == OUTSIDE ? outside : row[(u64)column / UNIT_SAMPLES];
    unit |= (source >> (column & (UNIT_SAMPLES - 1)) & 1) << bit;
  }
  return unit;
#else
  const i64 column = first <= 0 && end > 0 ? source_column(tiling, x) : OUTSIDE;
  return column == OUTSIDE ? outside : row[column];
#endif
}

// Copies some packs of each row into the buffer. `samples` is the buffer's first column in the first row.
FUNCTION void copy_inner_units(LOCAL Word* buffer, const GLOBAL Unit* samples, const LOCAL i64* row_starts,
                               i32 rows, i32 row_packs, Range packs) {
  const i32 columns = (packs.end - packs.first) * PACK_UNITS;
  if (columns == 0) return;
  const u32 per_columns = reciprocal_of(columns);
  NO_UNROLL for (i32 first = local_id(); first < rows * columns; first += LOADS_IN_FLIGHT * GROUP_SIZE) {
    Unit units[LOADS_IN_FLIGHT];
    i32 places[LOADS_IN_FLIGHT];
    UNROLL for (i32 k = 0; k < LOADS_IN_FLIGHT; ++k) {
      const i32 row = quotient(first + k * GROUP_SIZE, per_columns);
      const i32 column = first + k * GROUP_SIZE - row * columns + packs.first * PACK_UNITS;
      const i64 start = row < rows ? row_starts[row] : OUTSIDE;
      units[k] = start != OUTSIDE ? samples[start + column] : 0;
      places[k] = start != OUTSIDE ? row * row_packs * PACK_UNITS + column : OUTSIDE;
    }
    UNROLL for (i32 k = 0; k < LOADS_IN_FLIGHT; ++k) {
      if (places[k] != OUTSIDE) *unit_in(buffer, places[k]) = units[k];
    }
  }
}

// Loads the keys that a tile needs for these offsets. Every work-item must call this.
FUNCTION void load_tile(Words* own, LOCAL Word* buffer, LOCAL i64* row_starts, const GLOBAL Unit* samples,
                        const Tiling* tiling, Access access, const Tile* tile, i64 image,
                        const Bounds* bounds, const Keys* keys) {
  // Find the unit at which each row starts.
  const i32 height = tile->extent[Y] + (i32)bounds->span[Y];
  const i32 rows = (tile->extent[Z] + (i32)bounds->span[Z] - 1) * tiling->height + height;
  NO_UNROLL for (i32 row = local_id(); row < rows; row += GROUP_SIZE) {
    const i32 z = quotient(row, access.per_height);
    const i32 y = row - z * tiling->height;
    const i64 start = source_row(tiling, y < height ? image : OUTSIDE, tile->origin[Z] + bounds->start[Z] + z,
                                 tile->origin[Y] + bounds->start[Y] + y);
    row_starts[row] = start == OUTSIDE ? OUTSIDE : (i64)((u64)start / UNIT_SAMPLES);
  }

  // Of a row's packs, the `inner` ones lie wholly within the array, and those not `read` are constant.
  const i32 skew = (i32)bounds->start[X] & (PACK_SAMPLES - 1);
  const i64 left = tile->origin[X] + bounds->start[X] - skew;
  const i32 end = skew + tile->extent[X] + (i32)bounds->span[X];
  const Range needed = packs_holding(0, end);
  const i64 all = needed.end * PACK_SAMPLES;
  const i32 inside_end = (i32)clamp(tiling->width - left, (i64)0, all);
  const Range inside = packs_holding((i32)clamp(-left, (i64)0, all), inside_end);
  const Range inner = {inside.first, (i32)((u32)inside_end / PACK_SAMPLES)};
  const Range read = tiling->border[X].is_constant != 0 ? inside : needed;
  const Range direct = {inner.first, access.is_aligned ? inner.end : inner.first};
  const GLOBAL Unit* const at_left = samples + left / UNIT_SAMPLES;
  sync_group();

  // Gather the packs that cannot be loaded whole.
  const Range unaligned = {direct.end, inner.end};
  copy_inner_units(buffer, at_left, row_starts, rows, access.row_packs, unaligned);
  const i32 on_left = (inner.first - read.first) * PACK_UNITS;
  const i32 columns = on_left + (read.end - inner.end) * PACK_UNITS;
  NO_UNROLL for (i32 i = local_id(); i < rows * columns; i += GROUP_SIZE) {
    const i32 row = (i32)((u32)i / (u32)columns);
    const i32 index = i - row * columns;
    const i32 column = index + (index < on_left ? read.first * PACK_UNITS : inner.end * PACK_UNITS - on_left);
    const i32 x = column * UNIT_SAMPLES;
    if (row_starts[row] == OUTSIDE) continue;
    *unit_in(buffer, row * access.row_packs * PACK_UNITS + column) =
        unit_near_border(samples + row_starts[row], tiling, left + x, skew - x, end - x, (Unit)keys->outside);
  }

  // Load the others, all at once.
  u32 is_in_buffer = 0;
  FOR_OWN_PACKS(j) {
    const i32 row = quotient(own_pack(j), access.per_row_packs);
    const i32 pack = own_pack(j) - row * access.row_packs;
    const i64 start = row < rows ? row_starts[row] : OUTSIDE;
    FOR_WORDS(w) own[j].word[w] = (Word)keys->outside;
    if (start != OUTSIDE && is_in(direct, pack)) own[j].pack = load_pack(at_left + start + pack * PACK_UNITS);
    if (start != OUTSIDE && is_in(read, pack) && !is_in(direct, pack)) is_in_buffer |= 1 << j;
  }
  sync_group();

  FOR_OWN_PACKS(j) {
    if ((is_in_buffer >> j & 1) != 0) FOR_WORDS(w) own[j].word[w] = buffer[slot_of_word(w) + own_pack(j)];
    FOR_WORDS(w) own[j].word[w] = key_of(own[j].word[w], keys);
  }
}

// Stores the core, which starts at pack `corner` of the buffer. Every work-item must call this.
FUNCTION void store_tile(Words* own, LOCAL Word* buffer, GLOBAL Unit* out, const Tiling* tiling,
                         Access access, const Tile* tile, i32 corner, const Keys* keys) {
  const i64 start = row_start(tiling, tile->image, tile->origin[Z], tile->origin[Y]) + tile->origin[X];
  GLOBAL Unit* const core = out + (u64)start / UNIT_SAMPLES;
  const i64 row_units = (i64)((u64)tiling->row_stride / UNIT_SAMPLES);
  const i64 plane_units = tiling->border[Y].length * row_units;

  // Store the whole packs.
  const i32 direct = access.is_aligned ? (i32)((u32)tile->extent[X] / PACK_SAMPLES) : 0;
  FOR_OWN_PACKS(j) {
    FOR_WORDS(w) own[j].word[w] = sample_of(own[j].word[w], keys);
    const i32 row = quotient(own_pack(j) - corner, access.per_row_packs);
    const i32 pack = own_pack(j) - corner - row * access.row_packs;
    const i32 z = quotient(row, access.per_height);
    const i32 y = row - z * tiling->height;
    if (own_pack(j) >= corner && pack < direct && y < tile->extent[Y] && z < tile->extent[Z])
      store_pack(core + z * plane_units + y * row_units + pack * PACK_UNITS, own[j].pack);
  }

  // Scatter the rest.
  const i32 columns = (tile->extent[X] + UNIT_SAMPLES - 1) / UNIT_SAMPLES - direct * PACK_UNITS;
  const Range published = {0, columns > 0 ? TILE_PACKS : 0};
  publish(buffer, own, published);
  if (columns == 0) return;
  const u32 per_columns = reciprocal_of(columns);
  const i32 rows = (tile->extent[Z] - 1) * tiling->height + tile->extent[Y];
  for (i32 i = local_id(); i < rows * columns; i += GROUP_SIZE) {
    const i32 row = quotient(i, per_columns);
    const i32 column = i - row * columns + direct * PACK_UNITS;
    const i32 z = quotient(row, access.per_height);
    const i32 y = row - z * tiling->height;
    if (y >= tile->extent[Y]) continue;
    core[z * plane_units + y * row_units + column] =
        *unit_in(buffer, (corner + row * access.row_packs) * PACK_UNITS + column);
  }
}
