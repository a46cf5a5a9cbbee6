// Moves a tile between an array and the registers. Whole packs go directly. Samples near a border, and
// results whose rows are not aligned, go through local memory.
//
// With IN_WHOLE_PACKS there are none of those: each pack is aligned in the array, or beyond a constant
// border. That is the usual case, and it takes a third less time to compile.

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

// Where a pack of the buffer is: the byte at which its row starts in the array, and its place in the row.
typedef struct {
  i64 row_start;
  u32 pack;
} Place;

FUNCTION Place place_of(i32 pack, Access access, const LOCAL i64* row_starts) {
  const i32 row = quotient(pack, access.per_row_packs);
  const Place place = {row_starts[row], (u32)(pack - row * access.row_packs)};
  return place;
}

FUNCTION bool is_in_array(Place place, Range packs) {
  return place.row_start >= 0 && is_in(packs, place.pack);
}
FUNCTION i64 bytes_to(Place place) { return (i64)place.pack * PACK_BYTES + place.row_start; }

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

// A pack at any address of a unit. This may read to the end of the word that holds its last unit.
FUNCTION Words load_unaligned(const GLOBAL u8* address) {
  const i32 skew = sizeof(Unit) < sizeof(Word) ? (i32)(u64)address & (sizeof(Word) - 1) : 0;
  const GLOBAL Word* const words = (const GLOBAL Word*)(address - skew);
  const Word last = skew != 0 ? words[PACK_WORDS] : 0;
  Words pack;
  FOR_WORDS(w) pack.word[w] = bits_from(words[w], w + 1 < PACK_WORDS ? words[w + 1] : last, 8 * skew);
  return pack;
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
  const bool is_aligned = IN_WHOLE_PACKS || access.is_aligned != 0;
  const i32 overread = is_aligned ? 0 : (i32)(sizeof(Word) / sizeof(Unit)) - 1;
  const i32 inner_end = (i32)clamp(tiling->width - overread - left, (i64)0, all);
  const Range inner = {inside.first, max((i32)((u32)inner_end / PACK_SAMPLES), inside.first)};
  const Range read = tiling->border[X].is_constant != 0 ? inside : needed;
  const bool gathers = !IN_WHOLE_PACKS && (inner.first != read.first || inner.end != read.end);
  const GLOBAL u8* const at_left = samples + left * SAMPLE_BITS / 8;
  sync_group();

  // Gather the packs that cannot be loaded whole.
  if (gathers) {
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
  FOR_OWN_PACKS(j) FOR_WORDS(w) own[j].word[w] = (Word)keys->outside;
  if (is_aligned) {
    FOR_OWN_PACKS(j) {
      const Place at = place_of(held_pack(held, j), access, row_starts);
      if (is_in_array(at, inner)) own[j].pack = load_pack(at_left + bytes_to(at));
    }
  } else {
    FOR_OWN_PACKS(j) {
      const Place at = place_of(held_pack(held, j), access, row_starts);
      if (is_in_array(at, inner)) own[j] = load_unaligned(at_left + bytes_to(at));
    }
  }
  u32 is_gathered = 0;
  if (gathers) {
    NO_UNROLL for (i32 j = 0; j < PACKS_PER_ITEM; ++j) {
      const Place at = place_of(held_pack(held, j), access, row_starts);
      is_gathered |= (u32)(is_in_array(at, read) && !is_in(inner, at.pack)) << j;
    }
  }
  sync_group();
  if (is_gathered != 0) {
    FOR_OWN_PACKS(j) {
      if ((is_gathered >> j & 1) != 0)
        FOR_WORDS(w) own[j].word[w] = buffer[slot_of_word(w) + held_pack(held, j)];
    }
  }
  FOR_OWN_PACKS(j) FOR_WORDS(w) own[j].word[w] = key_of(own[j].word[w], keys);
}

// Stores `units` from each of some rows of the buffer, starting at the pack `first`. `out` is where that
// goes in the first row of the array.
FUNCTION void store_unaligned(GLOBAL u8* out, LOCAL Word* buffer, const LOCAL i64* row_starts, Range rows,
                              Access access, i32 first, i32 units) {
  // The packs at aligned addresses.
  for (i32 i = rows.first * access.row_packs + local_id(); i < rows.end * access.row_packs; i += GROUP_SIZE) {
    const Place at = place_of(i, access, row_starts);
    const i32 head = bytes_to_pack_boundary(out + at.row_start);
    if (at.row_start < 0 || head + (at.pack + 1) * PACK_BYTES > units * sizeof(Unit)) continue;
    const i32 word = (first + i) * PACK_WORDS + head / sizeof(Word);
    Words pack;
    FOR_WORDS(w) {
      pack.word[w] = bits_from(buffer[slot_of_word(word + w)], buffer[slot_of_word(word + w + 1)],
                               head % sizeof(Word) * 8);
    }
    store_pack(out + bytes_to(at) + head, pack.pack);
  }

  // The units before and after those.
  const i32 row_items = 2 * PACK_UNITS;
  for (u32 i = rows.first * row_items + local_id(); i < rows.end * row_items; i += GROUP_SIZE) {
    const i32 row = i / row_items;
    const i32 item = i % row_items;
    const i32 head = min((i32)(bytes_to_pack_boundary(out + row_starts[row]) / sizeof(Unit)), units);
    const i32 tail = (units - head) & (PACK_UNITS - 1);
    if (row_starts[row] < 0 || item >= head + tail) continue;
    const i32 unit = item < head ? item : item - head + units - tail;
    ((GLOBAL Unit*)(out + row_starts[row]))[unit] =
        *unit_in(buffer, (row * access.row_packs + first) * PACK_UNITS + unit);
  }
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
  const Range packs = {first_pack, first_pack + (i32)((u32)tile->extent[X] / PACK_SAMPLES)};
  const bool is_direct =
      IN_WHOLE_PACKS || (access.is_aligned != 0 && (tile->extent[X] & (PACK_SAMPLES - 1)) == 0);
  GLOBAL u8* const core = out + bytes_of(tile->origin[X]);
  FOR_OWN_PACKS(j) FOR_WORDS(w) own[j].word[w] = sample_of(own[j].word[w], keys);
  sync_group();

  if (is_direct) {
    FOR_OWN_PACKS(j) {
      const Place at = place_of(held_pack(held, j), access, row_starts);
      if (is_in_array(at, packs)) store_pack(core - first_pack * PACK_BYTES + bytes_to(at), own[j].pack);
    }
  } else {
    FOR_OWN_PACKS(j) FOR_WORDS(w) buffer[slot_of_word(w) + held_pack(held, j)] = own[j].word[w];
  }
  sync_group();
  if (is_direct) return;
  const Range rows = {first_row, first_row + (tile->extent[Z] - 1) * tiling->height + tile->extent[Y]};
  store_unaligned(core, buffer, row_starts, rows, access, first_pack,
                  (i32)((u32)(tile->extent[X] + UNIT_SAMPLES - 1) / UNIT_SAMPLES));
}
