// Lowers the costs of one tile, in local memory. Tiles of other colours are not running, so the costs around
// it stand still.

// The work-item's share of the open cells.
#define FOR_OPEN_CELLS(k)                                                   \
  UNROLL for (i32 k = 0; k < CELLS_PER_ITEM; ++k) if (k >= own_open) break; \
  else

FUNCTION bool leads_to_other_tile(Neighbour neighbour, const Place* place) {
  return (neighbour.sides & place->tile_sides) != 0 && (neighbour.sides & place->array_sides) == 0;
}

KERNEL void relax(i64 first_tile, IN(image), INOUT(levels), INOUT(steps), IN(neighbours), INOUT(rings),
                  INOUT(counts), INOUT(is_queued), u32 ring_size, u32 colour, u32 first_slot, Grid grid,
                  Encoding encoding) {
  OPEN(const BITS, image);
  OPEN(BITS, levels);
  OPEN(u32, steps);
  OPEN(const Neighbour, neighbours);
  OPEN(u32, rings);
  OPEN(u32, counts);
  OPEN(u32, is_queued);
  SHARED Level tile_levels[TILE_CELLS];
  SHARED u32 tile_steps[TILE_CELLS];
  SHARED u16 open_cells[TILE_CELLS];
  SHARED u32 open_count;
  SHARED u32 last_change;
  const Queues queues = {rings, counts, is_queued, ring_size};
  const u32 slot = (first_slot + (u32)(first_tile + group_id())) & (ring_size - 1);
  const Tile tile = tile_at(&grid, rings[(i64)colour * ring_size + slot]);
  if (local_id() == 0) open_count = last_change = 0;
  sync_group();

  // Load the tile, and list the cells that may still get cheaper. They are often few.
  Cost costs[CELLS_PER_ITEM];
  UNROLL for (i32 k = 0; k < CELLS_PER_ITEM; ++k) {
    const Place place = place_of(&grid, &tile, own_cell(k));
    const u32 count = place.is_in_array ? steps[place.index] : BLOCKED;
    costs[k] = cost_of(count < UNREACHED ? (Level)levels[place.index] : ~(Level)0, count);
  }
  UNROLL for (i32 k = 0; k < CELLS_PER_ITEM; ++k) {
    tile_levels[own_cell(k)] = costs[k].level;
    tile_steps[own_cell(k)] = costs[k].steps;
    if (!is_final(costs[k]) && costs[k].steps != BLOCKED)
      open_cells[atomic_add32(&open_count, 1u)] = own_cell(k);
  }
  sync_group_and_global();  // other work-items will store these cells

  // Take up the open cells, with the ways that come from other tiles.
  const i32 own_open = ((i32)open_count - local_id() + GROUP_SIZE - 1) / GROUP_SIZE;
  Level own_levels[CELLS_PER_ITEM];
  u32 cells[CELLS_PER_ITEM];  // a cell in the low half, and the sides of the tile that it lies on above
  u32 lowered = 0;            // a bit for each of the work-item's cells
  FOR_OPEN_CELLS(k) {
    const u32 cell = open_cells[own_cell(k)];
    const Place place = place_of(&grid, &tile, cell);
    cells[k] = cell | place.tile_sides << 16;
    own_levels[k] = level_of(image[place.index], &encoding);
    Cost best = no_way();
    FOR_NEIGHBOURS(n) {
      if (!leads_to_other_tile(neighbours[n], &place)) continue;
      const Cost way = cost_at(levels, steps, place.index + neighbours[n].step);
      if (is_cheaper(way, best)) best = way;
    }
    costs[k] = cost_of(tile_levels[cell], tile_steps[cell]);
    if (is_cheaper(after_step(best, own_levels[k]), costs[k])) {
      costs[k] = after_step(best, own_levels[k]);
      lowered |= 1u << k;
    }
  }

  // Sweep until nothing changes, or for as long as one launch may. Each sweep writes, and then reads.
  u32 unwritten = lowered;
  u32 sweeps = 0;
  do {
    ++sweeps;
    FOR_OPEN_CELLS(k) {
      if ((unwritten >> k & 1) == 0) continue;
      tile_levels[cells[k] & 0xffff] = costs[k].level;
      tile_steps[cells[k] & 0xffff] = costs[k].steps;
    }
    unwritten = 0;
    sync_group();
    FOR_OPEN_CELLS(k) {
      if (is_final(costs[k])) continue;
      Cost best = no_way();
      FOR_NEIGHBOURS(n) {
        // Beyond the tile's side a cell stands in for its neighbour, which does no harm.
        const bool is_inside = (neighbours[n].sides & cells[k] >> 16) == 0;
        const u32 other = (cells[k] & 0xffff) + (is_inside ? neighbours[n].step_in_tile : 0);
        const Cost way = cost_of(tile_levels[other], tile_steps[other]);
        if (is_cheaper(way, best)) best = way;
      }
      if (is_cheaper(after_step(best, own_levels[k]), costs[k])) {
        costs[k] = after_step(best, own_levels[k]);
        unwritten |= 1u << k;
      }
    }
    lowered |= unwritten;
    if (unwritten != 0) atomic_max32(&last_change, sweeps);
    sync_group();
  } while (last_change == sweeps && sweeps < MOST_SWEEPS);

  // Store what fell, and wake the tiles that stand to gain.
  FOR_OPEN_CELLS(k) {
    if ((lowered >> k & 1) == 0) continue;
    const Place place = place_of(&grid, &tile, cells[k] & 0xffff);
    levels[place.index] = (BITS)costs[k].level;
    steps[place.index] = costs[k].steps;
    FOR_NEIGHBOURS(n) {
      if (!leads_to_other_tile(neighbours[n], &place)) continue;
      const u32 other = place.index + neighbours[n].step;
      const Cost theirs = cost_at(levels, steps, other);
      if (is_final(theirs) || theirs.steps == BLOCKED) continue;
      if (is_cheaper(after_step(costs[k], level_of(image[other], &encoding)), theirs))
        wake(&queues, &grid, &tile, neighbours[n].sides & place.tile_sides);
    }
  }
  if (local_id() == 0) {
    const bool is_unfinished = last_change == sweeps;
    is_queued[tile.id] = is_unfinished;
    if (is_unfinished) append(&queues, tile.id, colour);
  }
}
