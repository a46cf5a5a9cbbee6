// Bounds the number of segments in any one tile of the costs, which tells the pacer how slow a tile can be.
//
// A segment's first pixel in a tile differs from those above it and to its left, so counting such corners is
// enough.

KERNEL void flow_crowding(i64 first_tile, IN(rows), OUT(most_corners), struct CostGeometry shape) {
  GROUP_SCRATCH;
  OPEN(const i32, rows);
  OPEN(u32, most_corners);
  // Each warp takes one tile, and each of its lanes a column.
  const i64 tile = (first_tile + group_id()) * WARPS_PER_GROUP + warp_id();
  const i64 top = shape.border + tile / shape.tiles_across * TILE_HEIGHT;
  const i64 x = shape.border + tile % shape.tiles_across * TILE_WIDTH + lane_id();

  u32 corners = 0;
  i32 above = NO_SEGMENT;
  UNROLL for (i32 down = 0; down < TILE_HEIGHT; ++down) {
    if (top + down >= shape.height || x >= shape.width) continue;
    const GLOBAL i32* here = rows + (top + down) * shape.width + x;
    corners += *here != above && (lane_id() == 0 || *here != here[-1]);
    above = *here;
  }
  for (i32 distance = 1; distance < WARP_SIZE; distance *= 2)
    corners += shuffle_u32(corners, lane_id() ^ distance, scratch);
  if (lane_id() == 0 && corners > atomic_peek32(most_corners)) atomic_max32(most_corners, corners);
}
