// Where a warp's tile lies.

typedef struct TileGeometry TileGeometry;

#define FOR_EACH_AXIS UNROLL for (i32 axis = 0; axis < TILE_AXES; ++axis)

typedef struct {
  i64 plane;
  // Of this lane's first item: its offset in each operand.
  i64 first[AXIS_TABLE_OPERANDS];
  // How many items are inside the array, in this lane and in the one that has most.
  i32 my_items;
  i32 items;
} Tile;

// Of this lane's first item, from the tile's origin.
FUNCTION u32 lane_coordinate(const TileGeometry* geometry, i32 axis) {
  return axis == 0   ? lane_id() & ((1 << geometry->x_bits) - 1)
         : axis == 1 ? lane_id() >> geometry->x_bits
                     : 0;
}

// Also writes the tile's first coordinate on every axis into `origin`, which can be read after a barrier.
FUNCTION void find_tile(Tile* tile, LOCAL u32* origin, const TileGeometry* geometry, u64 number) {
  // A plane has fewer than 2^32 pixels.
  u32 rest = (u32)(geometry->planes == 1 ? number : number / (u64)geometry->planes);
  tile->plane = number - rest * geometry->planes;
  tile->first[KEYS] = tile->first[POSITION] = 0;
  tile->first[VALUES] = tile->plane * geometry->plane_stride;
  tile->items = tile->my_items = geometry->items;
  UNROLL for (i32 axis = 0; axis < MOST_AXES; ++axis) {
    if (axis >= geometry->pixels.rank) continue;
    const i32 bits = axis < TILE_AXES ? geometry->tile_bits[axis] : 0;
    const u32 tiles = (u32)((geometry->pixels.extent[axis] - 1) >> bits) + 1;
    const i64 start = rest % tiles << bits;
    rest /= tiles;
    if (local_id() == 0) origin[axis] = (u32)start;
    const i32 mine = lane_coordinate(geometry, axis);
    UNROLL for (i32 operand = KEYS; operand <= POSITION; ++operand) {
      tile->first[operand] += (start + mine) * geometry->pixels.stride[axis][operand];
    }
    if (axis >= TILE_AXES) continue;
    const i32 last = (i32)min(geometry->pixels.extent[axis] - start, (i64)1 << bits) - 1;
    if (geometry->item_step[axis] != 0) {
      tile->items = (last >> geometry->step_bits) + 1;
      tile->my_items = min(tile->my_items, ((last - mine) >> geometry->step_bits) + 1);
    }
    if (mine > last) tile->my_items = 0;
  }
}
