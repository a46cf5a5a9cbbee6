// The passes that read the markers: the first costs, and the labels from the last.

// Gives markers their costs, and queues the tiles that have other samples to flood.
KERNEL void seed(i64 first_tile, IN(image), IN(markers), IN(mask), i32 has_mask, OUT(levels), OUT(steps),
                 INOUT(rings), INOUT(counts), INOUT(is_queued), u32 ring_size, Grid grid, Encoding encoding) {
  OPEN(const BITS, image);
  OPEN(const LABEL, markers);
  OPEN(const u8, mask);
  OPEN(BITS, levels);
  OPEN(u32, steps);
  OPEN(u32, rings);
  OPEN(u32, counts);
  OPEN(u32, is_queued);
  GROUP_SCRATCH;
  const Queues queues = {rings, counts, is_queued, ring_size};
  const Tile tile = tile_at(&grid, (u32)(first_tile + group_id()));

  // The loads come first, so that they overlap.
  bool is_open[CELLS_PER_ITEM];
  Level bits[CELLS_PER_ITEM];
  bool is_marker[CELLS_PER_ITEM];
  UNROLL for (i32 k = 0; k < CELLS_PER_ITEM; ++k) {
    const Place place = place_of(&grid, &tile, own_cell(k));
    is_open[k] = place.is_in_array && (has_mask == 0 || mask[place.index] != 0);
  }
  UNROLL for (i32 k = 0; k < CELLS_PER_ITEM; ++k) {
    const u32 index = place_of(&grid, &tile, own_cell(k)).index;
    bits[k] = is_open[k] ? image[index] : 0;
    is_marker[k] = is_open[k] && markers[index] != 0;
  }
  u32 unreached = 0;
  UNROLL for (i32 k = 0; k < CELLS_PER_ITEM; ++k) {
    const Place place = place_of(&grid, &tile, own_cell(k));
    if (!place.is_in_array) continue;
    const bool is_nan = is_nan_bits(bits[k], &encoding.order);
    const u32 count = !is_open[k] || is_nan ? BLOCKED : is_marker[k] ? 0 : UNREACHED;
    steps[place.index] = count;
    if (count == 0) levels[place.index] = (BITS)level_of(bits[k], &encoding);
    unreached += count == UNREACHED;
  }
  const bool has_work = group_sum_u32(unreached, scratch) > 0;
  if (local_id() == 0) {
    is_queued[tile.id] = has_work;
    if (has_work) append(&queues, tile.id, tile.colour);
  }
}

// Follows cheapest neighbours from each sample to a marker, or to the first sample outside the tile, and
// makes that its parent. A marker is its own.
KERNEL void find_parents(i64 first_tile, IN(markers), IN(levels), IN(steps), IN(neighbours), OUT(parents),
                         Grid grid) {
  OPEN(const LABEL, markers);
  OPEN(const BITS, levels);
  OPEN(const u32, steps);
  OPEN(const Neighbour, neighbours);
  OPEN(u32, parents);
  const Tile tile = tile_at(&grid, (u32)(first_tile + group_id()));
  SHARED u16 reached_cells[TILE_CELLS];
  // The next cell on the way. At the last, that is the cell itself, and `ends` has the parent.
  SHARED u16 next_cells[TILE_CELLS];
  SHARED u32 ends[TILE_CELLS];
  SHARED u32 reached_count;
  if (local_id() == 0) reached_count = 0;
  sync_group();

  // List the cells that were reached, so that no work-item idles on the others.
  u32 counts[CELLS_PER_ITEM];
  UNROLL for (i32 k = 0; k < CELLS_PER_ITEM; ++k) {
    const Place place = place_of(&grid, &tile, own_cell(k));
    counts[k] = place.is_in_array ? steps[place.index] : BLOCKED;
  }
  UNROLL for (i32 k = 0; k < CELLS_PER_ITEM; ++k) {
    const Place place = place_of(&grid, &tile, own_cell(k));
    if (counts[k] < UNREACHED) reached_cells[atomic_add32(&reached_count, 1u)] = own_cell(k);
    if (counts[k] >= UNREACHED && place.is_in_array) parents[place.index] = NO_PARENT;
  }
  sync_group();

  // Find each one's cheapest neighbour.
  for (u32 i = local_id(); i < reached_count; i += GROUP_SIZE) {
    const u32 cell = reached_cells[i];
    const Place place = place_of(&grid, &tile, cell);
    const bool is_marker = markers[place.index] != 0;
    Cost least = no_way();
    u32 parent = place.index;
    u32 next = cell;
    FOR_NEIGHBOURS(n) {
      const bool is_inside = (neighbours[n].sides & place.array_sides) == 0;
      const u32 other = place.index + (is_inside ? neighbours[n].step : 0);
      const Cost way = cost_at(levels, steps, other);
      if (!is_inside || !is_cheaper(way, least)) continue;
      least = way;
      parent = other;
      next = cell + ((neighbours[n].sides & place.tile_sides) == 0 ? neighbours[n].step_in_tile : 0);
    }
    next_cells[cell] = is_marker ? cell : next;
    ends[cell] = is_marker ? place.index : parent;
  }
  sync_group();

  // Walk to the end. No way is longer than the tile.
  for (u32 i = local_id(); i < reached_count; i += GROUP_SIZE) {
    u32 cell = reached_cells[i];
    const u32 index = place_of(&grid, &tile, cell).index;
    while (next_cells[cell] != cell) cell = next_cells[cell];
    parents[index] = ends[cell];
  }
}

// Follows parents to a marker. A sample that does not get there keeps how far it got, and asks for another
// pass. Others do the same meanwhile: any parent that they write is an ancestor too.
KERNEL void paint(i64 first_tile, IN(markers), INOUT(parents), OUT(out), INOUT(unfinished), Grid grid) {
  OPEN(const LABEL, markers);
  OPEN(u32, parents);
  OPEN(LABEL, out);
  OPEN(u32, unfinished);
  const Tile tile = tile_at(&grid, (u32)(first_tile + group_id()));

  // A work-item's cells climb side by side, so that their loads overlap.
  u32 ancestors[CELLS_PER_ITEM];
  u32 climbing = 0;
  UNROLL for (i32 k = 0; k < CELLS_PER_ITEM; ++k) {
    const Place place = place_of(&grid, &tile, own_cell(k));
    ancestors[k] = place.is_in_array ? atomic_peek32(parents + place.index) : NO_PARENT;
    if (ancestors[k] != NO_PARENT) climbing |= 1u << k;
  }
  for (i32 hop = 0; hop < MOST_HOPS && climbing != 0; ++hop) {
    u32 above[CELLS_PER_ITEM];
    UNROLL for (i32 k = 0; k < CELLS_PER_ITEM; ++k) above[k] =
        (climbing >> k & 1) != 0 ? atomic_peek32(parents + ancestors[k]) : ancestors[k];
    UNROLL for (i32 k = 0; k < CELLS_PER_ITEM; ++k) {
      if (above[k] == ancestors[k]) climbing &= ~(1u << k);
      ancestors[k] = above[k];
    }
  }
  UNROLL for (i32 k = 0; k < CELLS_PER_ITEM; ++k) {
    const Place place = place_of(&grid, &tile, own_cell(k));
    if (!place.is_in_array) continue;
    out[place.index] = ancestors[k] == NO_PARENT ? 0 : markers[ancestors[k]];
    if ((climbing >> k & 1) != 0) atomic_exchange32(parents + place.index, ancestors[k]);
  }
  if (climbing != 0 && atomic_peek32(unfinished) == 0) atomic_or32(unfinished, 1u);
}
