// The maximum over a box that holds the offset 0. Windows grow fourfold in each step, along one axis after
// another. The slowest goes first, as that frees the later steps of the most halo.

FUNCTION Window window_along(const Bounds* box, i32 axis, i32 step) {
  const Window window = {-(i32)box->start[axis] * step, (i32)(box->start[axis] + box->span[axis]) * step};
  return window;
}

FUNCTION Window plus(Window a, Window b) {
  const Window sum = {a.before + b.before, a.after + b.after};
  return sum;
}

FUNCTION Window minus(Window a, Window b) {
  const Window difference = {a.before - b.before, a.after - b.after};
  return difference;
}

KERNEL void maximum_of_box(i64 first_tile, IN(input), OUT(out), Tiling tiling, Bounds box, Keys keys,
                           Access access) {
  OPEN(const u8, input);
  OPEN(u8, out);
  SHARED Word buffer[BUFFER_WORDS];
  SHARED i64 row_starts[MOST_ROWS];
  const Tile tile = tile_at(&tiling, first_tile + group_id());

  Words own[PACKS_PER_ITEM];
  load_tile(own, interleaved(), buffer, row_starts, input, &tiling, access, &tile, tile.image, &box, &keys);

  // How far the windows reach in the flat buffer once each axis is done.
  const i32 plane = tiling.height * tiling.pitch;
  const Window after_z = window_along(&box, Z, plane);
  const Window after_y = plus(after_z, window_along(&box, Y, tiling.pitch));
  const Window whole = plus(after_y, window_along(&box, X, 1));
  const i32 corner = packs_holding(0, whole.before).end;
  const Range core = {corner * PACK_SAMPLES, corner * PACK_SAMPLES + flat_length(&tiling, &tile)};

  // One loop that always runs, because PoCL copies all that follows a barrier that may be skipped.
  Window window = {0, 0};
  do {
    Window start = {0, 0};
    Window goal = after_z;
    i32 stride = plane;
    if (!falls_short(window, after_y)) {
      start = after_y, goal = whole, stride = tiling.channels;
    } else if (!falls_short(window, after_z)) {
      start = after_z, goal = after_y, stride = tiling.pitch;
    }
    const Window later = minus(whole, goal);
    const Range wanted = {core.first - later.before, core.end + later.after};
    publish(buffer, own, packs_needed(core, window, whole));
    window = plus(start, grow_window(own, buffer, minus(window, start), minus(goal, start), stride, wanted));
  } while (falls_short(window, whole));

  store_tile(own, interleaved(), buffer, row_starts, out, &tiling, access, &tile, corner, &keys);
}
