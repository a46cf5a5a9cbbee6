// Moves a tile between an array and the registers. Whole packs of aligned rows go directly. The rest goes
// through local memory a unit at a time, so that neighbouring work-items still touch neighbouring addresses.

#define LOADS_IN_FLIGHT 8

FUNCTION i32 quotient(i32 dividend, u32 reciprocal) { return (i32)high_product32(2 * dividend, reciprocal); }

// The packs of the buffer that a work-item holds.
typedef struct {
  i32 first, step;
} Holding;

FUNCTION i32 held_pack(Holding held, i32 j) { return held.first + j * held.step; }

FUNCTION Holding interleaved() {
  const Holding held = {own_pack(0), GROUP_SIZE};
  return held;
}

// The rows that any work-item holds a pack of.
FUNCTION i32 rows_held(Access access) { return quotient(TILE_PACKS - 1, access.per_row_packs) + 1; }

FUNCTION i64 bytes_of(i64 samples) { return (i64)((u64)samples * SAMPLE_BITS / 8); }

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

// Copies some packs of each row into the buffer. `at_left` is the buffer's first column in the first row.
FUNCTION void copy_inner_units(LOCAL Word* buffer, const GLOBAL u8* at_left, const LOCAL i64* row_starts,
                               i32 rows, i32 row_packs, Range packs) {
  const i32 columns = (packs.end - packs.first) * PACK_UNITS;
  if (columns == 0) return;
  const u32 per_columns = reciprocal_of(columns);
  NO_UNROLL for (i32 first = local_id(); first < rows * columns; first += LOADS_IN_FLIGHT * GROUP_SIZE) {
    Unit units[LOADS_IN_FLIGHT];
    i32 places[LOADS_IN_FLIGHT];
    // Repeating the last unit needs no branch, so the loads overlap.
    UNROLL for (i32 k = 0; k < LOADS_IN_FLIGHT; ++k) {
      const i32 index = min(first + k * GROUP_SIZE, rows * columns - 1);
      const i32 row = quotient(index, per_columns);
      const u32 column = index - row * columns + packs.first * PACK_UNITS;
      units[k] = ((const GLOBAL Unit*)(at_left + max(row_starts[row], (i64)0)))[column];
      places[k] = row * row_packs * PACK_UNITS + column;
    }
    UNROLL for (i32 k = 0; k < LOADS_IN_FLIGHT; ++k) * unit_in(buffer, places[k]) = units[k];
  }
}

// Loads the keys that a tile needs for these offsets. Every work-item must call this.
FUNCTION void load_tile(Words* own, Holding held, LOCAL Word* buffer, LOCAL i64* row_starts,
                        const GLOBAL u8* samples, const Tiling* tiling, Access access, const Tile* tile,
                        i64 image, const Bounds* bounds, const Keys* keys) {
  // Find the byte at which each row starts.
  const i32 height = tile->extent[Y] + (i32)bounds->span[Y];
  const i32 rows = (tile->extent[Z] + (i32)bounds->span[Z] - 1) * tiling->height + height;
  NO_UNROLL for (i32 row = local_id(); row < rows_held(access); row += GROUP_SIZE) {
    const i32 z = quotient(row, access.per_height);
    const i32 y = row - z * tiling->height;
    const i64 start =
        source_row(tiling, row < rows && y < height ? image : OUTSIDE, tile->origin[Z] + bounds->start[Z] + z,
                   tile->origin[Y] + bounds->start[Y] + y);
    row_starts[row] = start < 0 ? OUTSIDE : bytes_of(start);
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
  const Range direct = {inner.first, access.is_aligned != 0 ? inner.end : inner.first};
  const bool gathers = direct.first != read.first || direct.end != read.end;
  const GLOBAL u8* const at_left = samples + left * SAMPLE_BITS / 8;
  sync_group();

  // Gather the packs that cannot be loaded whole.
  if (gathers) {
    const Range unaligned = {direct.end, inner.end};
    copy_inner_units(buffer, at_left, row_starts, rows, access.row_packs, unaligned);
    const i32 on_left = (inner.first - read.first) * PACK_UNITS;
    const i32 columns = on_left + (read.end - inner.end) * PACK_UNITS;
    NO_UNROLL for (i32 i = local_id(); i < rows * columns; i += GROUP_SIZE) {
      const i32 row = (i32)((u32)i / (u32)columns);
      const i32 index = i - row * columns;
      const i32 column =
          index + (index < on_left ? read.first * PACK_UNITS : inner.end * PACK_UNITS - on_left);
      const i32 x = column * UNIT_SAMPLES;
      if (row_starts[row] < 0) continue;
      *unit_in(buffer, row * access.row_packs * PACK_UNITS + column) =
          unit_near_border((const GLOBAL Unit*)(samples + row_starts[row]), tiling, left + x, skew - x,
                           end - x, (Unit)keys->outside);
    }
  }

  // Load the others, all at once.
  u32 is_in_array = 0;
  FOR_OWN_PACKS(j) {
    const i32 row = quotient(held_pack(held, j), access.per_row_packs);
    const u32 pack = held_pack(held, j) - row * access.row_packs;
    const i64 start = row_starts[row];
    const GLOBAL u8* const address = at_left + (u64)pack * PACK_BYTES + start;
    FOR_WORDS(w) own[j].word[w] = (Word)keys->outside;
    if ((start >= 0) & is_in(direct, pack)) own[j].pack = load_pack(address);
    is_in_array |= (u32)(start >= 0) << j;
  }
  sync_group();

  if (gathers) {
    FOR_OWN_PACKS(j) {
      const i32 pack =
          held_pack(held, j) - quotient(held_pack(held, j), access.per_row_packs) * access.row_packs;
      if (((is_in_array >> j & 1) != 0) & is_in(read, pack) & !is_in(direct, pack))
        FOR_WORDS(w) own[j].word[w] = buffer[slot_of_word(w) + held_pack(held, j)];
    }
  }
  FOR_OWN_PACKS(j) FOR_WORDS(w) own[j].word[w] = key_of(own[j].word[w], keys);
}

// Stores the core, which starts at pack `corner` of the buffer. Every work-item must call this.
FUNCTION void store_tile(Words* own, Holding held, LOCAL Word* buffer, LOCAL i64* row_starts, GLOBAL u8* out,
                         const Tiling* tiling, Access access, const Tile* tile, i32 corner,
                         const Keys* keys) {
  // Find the byte at which each row of the core starts.
  const i32 first_row = quotient(corner, access.per_row_packs);
  NO_UNROLL for (i32 row = local_id(); row < rows_held(access); row += GROUP_SIZE) {
    const i32 z = quotient(row - first_row, access.per_height);
    const i32 y = row - first_row - z * tiling->height;
    const bool is_core = row >= first_row && z < tile->extent[Z] && y < tile->extent[Y];
    row_starts[row] = is_core
                          ? bytes_of(row_start(tiling, tile->image, tile->origin[Z] + z, tile->origin[Y] + y))
                          : OUTSIDE;
  }
  const i32 first_pack = corner - first_row * access.row_packs;
  const i32 whole_packs = access.is_aligned != 0 ? (i32)((u32)tile->extent[X] / PACK_SAMPLES) : 0;
  const Range direct = {first_pack, first_pack + whole_packs};
  GLOBAL u8* const at_left = out + bytes_of(tile->origin[X]) - first_pack * PACK_BYTES;
  sync_group();

  // Store the whole packs.
  FOR_OWN_PACKS(j) {
    FOR_WORDS(w) own[j].word[w] = sample_of(own[j].word[w], keys);
    const i32 row = quotient(held_pack(held, j), access.per_row_packs);
    const u32 pack = held_pack(held, j) - row * access.row_packs;
    const i64 start = row_starts[row];
    GLOBAL u8* const address = at_left + (u64)pack * PACK_BYTES + start;
    if ((start >= 0) & is_in(direct, pack)) store_pack(address, own[j].pack);
  }

  // Scatter the rest.
  const i32 columns =
      (i32)((u32)(tile->extent[X] + UNIT_SAMPLES - 1) / UNIT_SAMPLES) - whole_packs * PACK_UNITS;
  if (columns > 0)
    FOR_OWN_PACKS(j) FOR_WORDS(w) buffer[slot_of_word(w) + held_pack(held, j)] = own[j].word[w];
  sync_group();
  if (columns == 0) return;
  const u32 per_columns = reciprocal_of(columns);
  const i32 end_row = first_row + (tile->extent[Z] - 1) * tiling->height + tile->extent[Y];
  for (i32 i = first_row * columns + local_id(); i < end_row * columns; i += GROUP_SIZE) {
    const i32 row = quotient(i, per_columns);
    const u32 column = i - row * columns + direct.end * PACK_UNITS;
    const Unit unit = *unit_in(buffer, row * access.row_packs * PACK_UNITS + column);
    if (row_starts[row] >= 0) ((GLOBAL Unit*)(at_left + row_starts[row]))[column] = unit;
  }
}
