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

  GLOBAL u8* to = (GLOBAL u8*)(target + ((stack * geometry.depth + front) * geometry.lines + line));
  const Index plane_bytes = (Index)geometry.lines * REAL_BYTES;
  UNROLL for (i32 i = 0; i < TILE_DEPTH; ++i) {
    if (i >= (Index)geometry.depth - front) break;
    UNROLL for (i32 order = 0; order < ORDERS; ++order) {
      if (!uses_order(FEATURE, order)) continue;
      GLOBAL u8* results = to + order_index(FEATURE, order) * geometry.order_stride * REAL_BYTES;
      *(GLOBAL Real*)(results + (i64)i * plane_bytes) = filtered(&tables->deep, order, false, samples + i);
    }
  }
}
