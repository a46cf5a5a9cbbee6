// The maximum over any stencil, as that of its chords (Urbach and Wilkinson, 2008). For each fragment,
// windows grow from one sample to its longest tap, and the results take each tap when the windows have its
// length.

KERNEL void maximum_of_chords(i64 first_tile, IN(input), INOUT(out), Tiling tiling, IN(outer_axes),
                              i32 outer_rank, IN(fragments), i32 fragment_count, IN(taps), i32 chord_stride,
                              Keys keys, Access access) {
  OPEN(const u8, input);
  OPEN(u8, out);
  OPEN(const Border, outer_axes);
  OPEN(const Fragment, fragments);
  OPEN(const Tap, taps);
  SHARED Word buffer[BUFFER_WORDS];
  SHARED i64 row_starts[MOST_ROWS];
  const Tile tile = tile_at(&tiling, first_tile + group_id());

  const i32 core_length = flat_length(&tiling, &tile);
  Words results[PACKS_PER_ITEM];
  FOR_OWN_PACKS(j) FOR_WORDS(w) results[j].word[w] = 0;

  // Loops with barriers always run, because PoCL copies all that follows a barrier that may be skipped.
  i32 index = 0;
  do {
    const GLOBAL Fragment* const fragment = fragments + index;
    const Bounds bounds = fragment->bounds;
    Words own[PACKS_PER_ITEM];
    load_tile(own, interleaved(), buffer, row_starts,
              fragment->reads_result != 0 ? (const GLOBAL u8*)out : input, &tiling, access, &tile,
              source_image(outer_axes, outer_rank, fragment, tile.image), &bounds, &keys);
    const i32 skew = (i32)bounds.start[X] & (PACK_SAMPLES - 1);
    const i32 loaded =
        skew + core_length + flat_distance(&tiling, bounds.span[Z], bounds.span[Y], bounds.span[X]);

    const i32 end_tap = fragment->end_tap;
    Window window = {0, 0};
    i32 tap = fragment->first_tap;
    do {
      publish(buffer, own, packs_holding(0, loaded - window.after));
      NO_UNROLL for (; tap < end_tap && taps[tap].span == window.after; ++tap) {
        take_greater(results, buffer, taps[tap].offset, packs_holding(0, core_length));
      }
      const Window goal = {0, tap < end_tap ? taps[tap].span : 0};
      const Range wanted = {0, loaded - goal.after};
      window = grow_window(own, buffer, window, goal, chord_stride, wanted);
    } while (tap < end_tap);
  } while (++index < fragment_count);
  store_tile(results, interleaved(), buffer, row_starts, out, &tiling, access, &tile, 0, &keys);
}
