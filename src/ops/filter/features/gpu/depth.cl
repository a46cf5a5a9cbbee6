// The first pass over a volume: every order that the feature uses along the slowest axis, from one read.
// Each work-item takes TILE_DEPTH samples of one line. Consecutive tiles lie behind each other, and so find
// the samples that they share in the cache.

KERNEL void features_depth(i64 first_tile, IN(source), OUT(target), DepthGeometry geometry,
                           TABLES(DepthTables)) {
  SHARED Index planes[TILE_DEPTH + WINDOW];
  OPEN(const Source, source);
  OPEN(Real, target);
  OPEN_TABLES(DepthTables);

  const Index tile = (Index)(first_tile + group_id());
  const Index column = quotient(tile, geometry.tiles_deep);
  const Index stack = quotient(column, geometry.tiles_per_plane);
  const Index line = (column - stack * (Index)geometry.tiles_per_plane) * GROUP_SIZE + local_id();
  const Index front = (tile - column * (Index)geometry.tiles_deep) * TILE_DEPTH;
  find_samples(&geometry.deep, (Index)geometry.first + front - RADIUS, TILE_DEPTH + WINDOW, planes);
  if (line >= geometry.lines) return;

  const GLOBAL Source* from =
      source + ((geometry.first_stack + stack) * geometry.deep.length * geometry.lines + line);
  Real samples[TILE_DEPTH + WINDOW];
  UNROLL for (i32 i = 0; i < TILE_DEPTH + WINDOW; ++i) {
    samples[i] = read_sample(from, planes[i], geometry.lines, tables->outside);
  }

  Real sums[ORDERS][TILE_DEPTH] = {{0}};
  UNROLL for (i32 k = RADIUS; k >= 0; --k) {
    UNROLL for (i32 order = 0; order < ORDERS; ++order) {
      if (!uses_order(FEATURE, order)) continue;
      UNROLL for (i32 i = 0; i < TILE_DEPTH; ++i)
          add_term(&tables->deep, order, false, samples + i, k, &sums[order][i]);
    }
  }

  GLOBAL Real* to = target + ((stack * geometry.depth + front) * geometry.lines + line);
  const i32 count = (i32)min((Index)geometry.depth - front, (Index)TILE_DEPTH);
  UNROLL for (i32 i = 0; i < TILE_DEPTH; ++i, to += geometry.lines) {
    UNROLL for (i32 order = 0; order < ORDERS; ++order) {
      if (uses_order(FEATURE, order) && i < count)
        to[order_index(FEATURE, order) * geometry.order_stride] = sums[order][i];
    }
  }
}
