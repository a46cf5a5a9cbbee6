// The first pass over a volume: every order that the feature uses along the slowest axis, from one read.
// Each work-item takes TILE_DEPTH samples of one line. Consecutive tiles lie behind each other, and so find
// the samples that they share in the cache.

KERNEL void features_depth(i64 first_tile, IN(source), OUT(target), DepthGeometry geometry,
                           TABLES(DepthTables)) {
  SHARED i64 offsets[TILE_DEPTH + WINDOW];
  OPEN(const Source, source);
  OPEN(Real, target);
  OPEN_TABLES(DepthTables);

  const u64 tile = first_tile + group_id();
  const u64 column = tile / geometry.tiles_deep;
  const u64 stack = column / geometry.tiles_per_plane;
  const i64 line = (column - stack * geometry.tiles_per_plane) * GROUP_SIZE + local_id();
  const i64 front = (tile - column * geometry.tiles_deep) * TILE_DEPTH;
  find_offsets(&geometry.deep, geometry.first + front - RADIUS, TILE_DEPTH + WINDOW, geometry.lines, offsets);
  if (line >= geometry.lines) return;

  const GLOBAL u8* from =
      (const
       GLOBAL u8*)(source + ((geometry.first_stack + stack) * geometry.deep.length * geometry.lines + line));
  Real samples[TILE_DEPTH + WINDOW];
  UNROLL for (i32 i = 0; i < TILE_DEPTH + WINDOW; ++i) samples[i] =
      sample_at(from, offsets[i], tables->outside);

  const i64 depth = geometry.end - geometry.first;
  const i32 count = (i32)min(depth - front, (i64)TILE_DEPTH);
  GLOBAL Real* to = target + ((stack * depth + front) * geometry.lines + line);
  UNROLL for (i32 i = 0; i < TILE_DEPTH; ++i, to += geometry.lines) {
    UNROLL for (i32 order = 0; order < ORDERS; ++order) {
      if (!uses_order(FEATURE, order)) continue;
      const Real result = filtered(&tables->deep, order, false, samples + i);
      if (i < count) to[order_index(FEATURE, order) * geometry.order_stride] = result;
    }
  }
}
