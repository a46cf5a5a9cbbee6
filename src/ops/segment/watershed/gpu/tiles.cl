// Where a work-group's tile and its cells lie, and the queues of tiles that have work to do.

#define TILE_CELLS (GROUP_SIZE * CELLS_PER_ITEM)

typedef struct {
  u32 id;
  u32 colour;
  u32 origin[WATERSHED_AXES];
} Tile;

typedef struct {
  u32 index;
  // The sides of its tile, and of the array, that it lies on.
  u32 tile_sides;
  u32 array_sides;
} Place;

FUNCTION Tile tile_at(const Grid* grid, u32 id) {
  Tile tile;
  tile.id = id;
  tile.colour = 0;
  UNROLL for (i32 axis = 0; axis < RANK; ++axis) {
    const u32 slower = axis + 1 < RANK ? id / grid->tiles[axis] : 0;
    const u32 at = id - slower * grid->tiles[axis];
    tile.origin[axis] = at << grid->tile_bits[axis];
    tile.colour ^= (at & 1) * grid->colour_flip[axis];
    id = slower;
  }
  return tile;
}

FUNCTION Place place_of(const Grid* grid, const Tile* tile, u32 cell) {
  Place place = {0, 0, 0};
  UNROLL for (i32 axis = 0; axis < RANK; ++axis) {
    const u32 last = (1u << grid->tile_bits[axis]) - 1;
    const u32 within = cell & last;
    const u32 at = tile->origin[axis] + within;
    cell >>= grid->tile_bits[axis];
    place.index += at * grid->stride[axis];
    place.tile_sides |= (within == 0 ? LOW_SIDE(axis) : 0) | (within == last ? HIGH_SIDE(axis) : 0);
    place.array_sides |=
        (at == 0 ? LOW_SIDE(axis) : 0) | (at + 1 == grid->extent[axis] ? HIGH_SIDE(axis) : 0);
  }
  return place;
}

// Neighbouring work-items take neighbouring cells.
#define own_cell(k) ((u32)((k) * GROUP_SIZE + local_id()))

// Finds the indices of the work-item's own cells, and returns a bit for each that is in the array.
FUNCTION u32 find_own_cells(u32* indices, const Grid* grid, const Tile* tile, const ItemSteps* item_steps) {
  u32 room[WATERSHED_AXES];
  u32 cell = local_id();
  UNROLL for (i32 axis = 0; axis < RANK; ++axis) {
    const u32 left = grid->extent[axis] - tile->origin[axis];
    room[axis] = left - min(cell & ((1u << grid->tile_bits[axis]) - 1), left);
    cell >>= grid->tile_bits[axis];
  }
  const u32 first = place_of(grid, tile, local_id()).index;
  u32 in_array = 0;
  UNROLL for (i32 k = 0; k < CELLS_PER_ITEM; ++k) {
    bool is_in_array = own_cell(k) < item_steps->cells;
    UNROLL for (i32 axis = 0; axis < RANK; ++axis) is_in_array &= item_steps->along[k][axis] < room[axis];
    indices[k] = first + item_steps->index[k];
    in_array |= (u32)is_in_array << k;
  }
  return in_array;
}

#define has_bit(bits, k) (((bits) >> (k) & 1) != 0)

// For the few neighbours of a picture, the compiler then keeps their table in registers.
#if NEIGHBOURS <= 8
#define FOR_NEIGHBOURS(n) UNROLL for (i32 n = 0; n < NEIGHBOURS; ++n)
#else
#define FOR_NEIGHBOURS(n) for (i32 n = 0; n < NEIGHBOURS; ++n)
#endif

// Each colour has a ring of tiles, and a count of all that it was ever given.
typedef struct {
  GLOBAL u32* rings;
  GLOBAL u32* counts;
  // For each tile, whether it is in a ring and has not run yet.
  GLOBAL u32* is_queued;
  // A power of two.
  u32 ring_size;
} Queues;

FUNCTION void append(const Queues* queues, u32 tile, u32 colour) {
  const u32 slot = atomic_add32(queues->counts + colour, 1u) & (queues->ring_size - 1);
  queues->rings[(i64)colour * queues->ring_size + slot] = tile;
}

// Queues the tile that lies across these sides of another.
FUNCTION void wake(const Queues* queues, const Grid* grid, const Tile* from, u32 sides) {
  u32 tile = from->id;
  u32 colour = from->colour;
  UNROLL for (i32 axis = 0; axis < RANK; ++axis) {
    if ((sides & LOW_SIDE(axis)) != 0) tile -= grid->tile_stride[axis];
    if ((sides & HIGH_SIDE(axis)) != 0) tile += grid->tile_stride[axis];
    if ((sides & (LOW_SIDE(axis) | HIGH_SIDE(axis))) != 0) colour ^= grid->colour_flip[axis];
  }
  if (atomic_exchange32(queues->is_queued + tile, 1u) == 0) append(queues, tile, colour);
}

// A level counts only once its sample has been reached. It is loaded anyway, so that the two loads overlap.
FUNCTION Cost cost_at(const GLOBAL BITS* levels, const GLOBAL u32* steps, u32 index) {
  const u32 count = steps[index];
  const Level level = levels[index];
  return cost_of(count >= UNREACHED ? ~(Level)0 : level, count);
}
