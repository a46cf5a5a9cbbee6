// What the passes along lines share. A work-item keeps the best keys for a band of BAND samples in registers,
// and tries each candidate on all of them. Neighbouring work-items take neighbouring lines.

typedef struct LineTiles LineTiles;

typedef struct {
  i64 number;
  // Its first element, and the step to the next.
  i64 start;
  Index step;
  Index length;
} Line;

FUNCTION Line own_line(LineTiles tiles, i64 tile) {
  const i32 line_bits = (i32)tiles.line_bits;
  const i64 number = (tile / tiles.tiles_along << line_bits) + (local_id() & ((1 << line_bits) - 1));
  const i64 outer = number / tiles.inner;
  const Line line = {number, number + outer * (tiles.length - 1) * tiles.inner, (Index)tiles.inner,
                     (Index)tiles.length};
  return line;
}

// The work-item's place along its line: the number of a band, or of a node.
FUNCTION Index own_place(LineTiles tiles, i64 tile) {
  const i32 line_bits = (i32)tiles.line_bits;
  return (Index)(tile % tiles.tiles_along) * (GROUP_SIZE >> line_bits) + (local_id() >> line_bits);
}

// Reads `count` keys from `first` on. There are no sites beyond the ends of the line.
FUNCTION void load_keys(Key* keys, i32 count, const GLOBAL Key* source, Line line, Index first,
                        Metric metric) {
  const GLOBAL Key* const start = source + line.start + (i64)first * line.step;
  if (first >= 0 && first + count <= line.length) {
    UNROLL for (i32 i = 0; i < count; ++i) keys[i] = start[(i64)i * line.step];
  } else {
    UNROLL for (i32 i = 0; i < count; ++i) {
      keys[i] = first + i >= 0 && first + i < line.length ? start[(i64)i * line.step] : no_site(metric);
    }
  }
}

// Tries `count` consecutive keys on a band that starts `gap` samples after the first of them.
FUNCTION void try_keys(Key* best, const Key* keys, i32 count, Gap gap, Metric metric) {
  UNROLL for (i32 x = 0; x < BAND; ++x) {
    UNROLL for (i32 i = 0; i < count; ++i) best[x] =
        lesser(best[x], moved(keys[i], gap + (Gap)(x - i), metric));
  }
}

FUNCTION void store_band(GLOBAL u8* out, Key* best, Line line, Index first, Metric metric) {
  if (metric.finishes) {
    UNROLL for (i32 x = 0; x < BAND; ++x) best[x] = result_of(best[x], metric);
  }
  GLOBAL u8* place = out + (line.start + (i64)first * line.step) * stored_bytes(metric);
  const i64 step = (i64)line.step * stored_bytes(metric);
  const Index count = line.length - first;
  UNROLL for (i32 x = 0; x < BAND; ++x, place += step) {
    if (x < count) store(place, best[x], metric);
  }
}
