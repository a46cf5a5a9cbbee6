// Lowers the costs of one tile, in local memory. Tiles of other colours are not running, so the costs around
// it stand still. A cell is looked at again only when a neighbour has got cheaper.

#define WORD_BITS 32
#define bit_of(cell) (1u << (cell) % WORD_BITS)

FUNCTION bool leads_to_other_tile(Neighbour neighbour, const Place* place) {
  return (neighbour.sides & place->tile_sides) != 0 && (neighbour.sides & place->array_sides) == 0;
}

KERNEL void relax(Shuffle tiles, IN(image), INOUT(levels), INOUT(steps), IN(neighbours), INOUT(rings),
                  INOUT(counts), INOUT(is_queued), u32 ring_size, u32 colour, u32 first_slot, Grid grid,
                  ItemSteps item_steps, Encoding encoding) {
  OPEN(const BITS, image);
  OPEN(BITS, levels);
  OPEN(u32, steps);
  OPEN(const Neighbour, neighbours);
  OPEN(u32, rings);
  OPEN(u32, counts);
  OPEN(u32, is_queued);
  SHARED Level tile_levels[TILE_CELLS];
  SHARED u32 tile_steps[TILE_CELLS];
  // A ring of the cells to look at, and a count of all that it was ever given.
  SHARED u16 front[TILE_CELLS];
  SHARED u32 front_end;
  // A bit for each cell that is in the ring, or can get no cheaper.
  SHARED u32 barred[TILE_CELLS / WORD_BITS];
  const Queues queues = {rings, counts, is_queued, ring_size};
  const u32 slot = (first_slot + (u32)own_tile(tiles)) & (ring_size - 1);
  const Tile tile = tile_at(&grid, rings[(i64)colour * ring_size + slot]);
  if (local_id() == 0) front_end = 0;
  if (local_id() < TILE_CELLS / WORD_BITS) barred[local_id()] = ~0u;
  sync_group();

  // Load the tile, and list the cells that are open: those that may still get cheaper. They are often few.
  u32 indices[CELLS_PER_ITEM];
  const u32 in_array = find_own_cells(indices, &grid, &tile, &item_steps);
  Cost loaded[CELLS_PER_ITEM];
  UNROLL for (i32 k = 0; k < CELLS_PER_ITEM; ++k) loaded[k].steps =
      has_bit(in_array, k) ? steps[indices[k]] : BLOCKED;
  UNROLL for (i32 k = 0; k < CELLS_PER_ITEM; ++k) loaded[k].level =
      loaded[k].steps < UNREACHED ? (Level)levels[indices[k]] : ~(Level)0;
  UNROLL for (i32 k = 0; k < CELLS_PER_ITEM; ++k) {
    tile_levels[own_cell(k)] = loaded[k].level;
    tile_steps[own_cell(k)] = loaded[k].steps;
    if (can_fall(loaded[k])) front[atomic_add32(&front_end, 1u)] = own_cell(k);
  }
  sync_group_and_global();  // other work-items will store these cells

  // Share out the open cells, and give them the ways that come from other tiles.
  const u32 open_count = front_end;
  u32 open_cells[CELLS_PER_ITEM];
  NO_UNROLL for (i32 k = 0; own_cell(k) < open_count; ++k) {
    const u32 cell = open_cells[k] = front[own_cell(k)];
    const Place place = place_of(&grid, &tile, cell);
    const Level own_level = level_of(image[place.index], &encoding);
    Cost best = no_way();
    FOR_NEIGHBOURS(n) {
      if (!leads_to_other_tile(neighbours[n], &place)) continue;
      const Cost way = cost_at(levels, steps, place.index + neighbours[n].step);
      if (is_cheaper(way, best)) best = way;
    }
    const Cost cost = after_step(best, own_level);
    if (!is_cheaper(cost, cost_of(tile_levels[cell], tile_steps[cell]))) continue;
    tile_levels[cell] = cost.level;
    tile_steps[cell] = cost.steps;
  }
  sync_group();

  // In each sweep, a work-item reads around one cell of the front, and then writes it. This goes on until the
  // front is empty, or for as long as one launch may.
  u32 start = 0;
  u32 end = open_count;
  i32 sweeps = 0;
  do {
    const bool has_cell = start + local_id() < end;
    u32 cell = 0;
    u32 tile_sides = 0;
    Cost cost = no_way();
    bool falls = false;
    if (has_cell) {
      cell = front[(start + local_id()) % TILE_CELLS];
      const Place place = place_of(&grid, &tile, cell);
      const Level own_level = level_of(image[place.index], &encoding);
      tile_sides = place.tile_sides;
      Cost best = no_way();
      FOR_NEIGHBOURS(n) {
        // Beyond the tile's side a cell stands in for its neighbour, which does no harm.
        const u32 other = cell + ((neighbours[n].sides & tile_sides) == 0 ? neighbours[n].step_in_tile : 0);
        const Cost way = cost_of(tile_levels[other], tile_steps[other]);
        if (is_cheaper(way, best)) best = way;
      }
      const Cost before = cost_of(tile_levels[cell], tile_steps[cell]);
      falls = is_cheaper(after_step(best, own_level), before);
      cost = falls ? after_step(best, own_level) : before;
      if (!is_final(cost)) atomic_add32(barred + cell / WORD_BITS, 0 - bit_of(cell));
    }
    start = min(start + GROUP_SIZE, end);
    sync_group();
    if (falls) {
      tile_levels[cell] = cost.level;
      tile_steps[cell] = cost.steps;
      FOR_NEIGHBOURS(n) {
        if ((neighbours[n].sides & tile_sides) != 0) continue;
        const u32 other = cell + neighbours[n].step_in_tile;
        if ((atomic_or32(barred + other / WORD_BITS, bit_of(other)) & bit_of(other)) == 0)
          front[atomic_add32(&front_end, 1u) % TILE_CELLS] = other;
      }
    }
    sync_group();
    end = front_end;
  } while (start != end && ++sweeps < MOST_SWEEPS);

  // Store the open cells, and wake the tiles that stand to gain.
  NO_UNROLL for (i32 k = 0; own_cell(k) < open_count; ++k) {
    const Cost cost = cost_of(tile_levels[open_cells[k]], tile_steps[open_cells[k]]);
    if (cost.steps == UNREACHED) continue;
    const Place place = place_of(&grid, &tile, open_cells[k]);
    levels[place.index] = (BITS)cost.level;
    steps[place.index] = cost.steps;
    FOR_NEIGHBOURS(n) {
      if (!leads_to_other_tile(neighbours[n], &place)) continue;
      const u32 other = place.index + neighbours[n].step;
      const Cost theirs = cost_at(levels, steps, other);
      if (can_fall(theirs) && is_cheaper(after_step(cost, level_of(image[other], &encoding)), theirs))
        wake(&queues, &grid, &tile, neighbours[n].sides & place.tile_sides);
    }
  }
  if (local_id() == 0) {
    is_queued[tile.id] = start != end;
    if (start != end) append(&queues, tile.id, colour);
  }
}
