// A pass along lines whose sites are near: each band searches outwards for as long as a better key is
// possible. If any band would have to pass NEAR_REACH, the pass fails, and far.cl does it again.

// The keys on either side that are read with the band, and how many more are read at a time.
#define MARGIN 6
#define STRIDE 4
#define WINDOW (MARGIN + BAND + MARGIN)

// Tries on each sample of the band those keys of its window that are within MARGIN of it, or else the others.
FUNCTION void try_window(Key* best, const Key* window, bool takes_close, Metric metric) {
  UNROLL for (i32 x = 0; x < BAND; ++x) {
    UNROLL for (i32 i = 0; i < WINDOW; ++i) {
      const i32 gap = max(MARGIN + x - i, i - MARGIN - x);
      if (gap > 0 && (gap <= MARGIN) == takes_close)
        best[x] = lesser(best[x], moved(window[i], (Gap)gap, metric));
    }
  }
}

// Whether a site that is `gap` samples away along the line could beat this key.
FUNCTION bool can_improve(Key key, i32 gap, Metric metric) {
  return is_less(moved(least_key(), (Gap)gap, metric), key);
}

// A key that loses at the nearer end of the band loses by more further in, so only that end is watched.
FUNCTION bool search_side(Key* best, const GLOBAL Key* source, Line line, Index first, bool goes_back,
                          Metric metric) {
  const Index room = goes_back ? first : line.length - first - BAND;
  NO_UNROLL for (i32 gap = MARGIN + 1; gap <= room; gap += STRIDE) {
    if (!can_improve(best[goes_back ? 0 : BAND - 1], gap, metric)) break;
    if (gap > NEAR_REACH) return false;
    const i32 shift = goes_back ? -gap - (STRIDE - 1) : BAND - 1 + gap;
    Key keys[STRIDE];
    load_keys(keys, STRIDE, source, line, first + shift, metric);
    try_keys(best, keys, STRIDE, (Gap)-shift, metric);
  }
  return true;
}

FUNCTION bool search_band(const GLOBAL Key* source, GLOBAL u8* out, Line line, Index first, Metric metric) {
  Key window[WINDOW];
  Key best[BAND];
  load_keys(window, WINDOW, source, line, first - MARGIN, metric);
  UNROLL for (i32 x = 0; x < BAND; ++x) best[x] = window[MARGIN + x];

  // In the background and in thin objects, the closest keys settle it.
  try_window(best, window, true, metric);
  bool goes_on = false;
  UNROLL for (i32 x = 0; x < BAND; ++x) goes_on |= can_improve(best[x], MARGIN + 1, metric);
  if (goes_on) {
    try_window(best, window, false, metric);
    if (!search_side(best, source, line, first, true, metric)) return false;
    if (!search_side(best, source, line, first, false, metric)) return false;
  }
  store_band(out, best, line, first, metric);
  return true;
}

// `failed_pass` is 0, or the number of the pass that has failed. After that, tiles do nothing.
KERNEL void search_near(Shuffle order, IN(source), OUT(out), INOUT(failed_pass), LineTiles tiles,
                        Metric metric, u32 pass_number) {
  OPEN(const Key, source);
  OPEN(u8, out);
  OPEN(u32, failed_pass);
  SHARED u32 has_failed_before;
  SHARED u32 fails_here;
  if (local_id() == 0) {
    has_failed_before = stale_peek32(failed_pass);
    fails_here = 0;
  }
  const i64 tile = own_tile(order);
  const Line line = own_line(tiles, tile);
  const Index first = own_place(tiles, tile) * BAND;
  sync_group();

  if (!has_failed_before && line.number < tiles.lines && first < line.length) {
    if (!search_band(source, out, line, first, metric)) atomic_or32(&fails_here, 1u);
  }
  sync_group();
  if (local_id() == 0 && fails_here) atomic_max32(failed_pass, pass_number);
}
