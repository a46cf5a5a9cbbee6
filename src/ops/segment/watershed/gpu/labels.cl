// The passes that read the markers: the first costs, and the labels from the last.

#define AT_MARKER TILE_CELLS
#define AT_SIDE (TILE_CELLS + 1)

// Gives markers their costs, and queues the tiles that have other samples to flood.
KERNEL void seed(i64 first_tile, IN(image), IN(markers), IN(mask), i32 has_mask, OUT(levels), OUT(steps),
                 INOUT(rings), INOUT(counts), INOUT(is_queued), u32 ring_size, Grid grid,
                 ItemSteps item_steps, Encoding encoding) {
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
  u32 indices[CELLS_PER_ITEM];
  const u32 in_array = find_own_cells(indices, &grid, &tile, &item_steps);
  bool is_open[CELLS_PER_ITEM];
  Level bits[CELLS_PER_ITEM];
  bool is_marker[CELLS_PER_ITEM];
  UNROLL for (i32 k = 0; k < CELLS_PER_ITEM; ++k) is_open[k] =
      has_bit(in_array, k) && (has_mask == 0 || mask[indices[k]] != 0);
  UNROLL for (i32 k = 0; k < CELLS_PER_ITEM; ++k) {
    bits[k] = is_open[k] ? image[indices[k]] : 0;
    is_marker[k] = is_open[k] && markers[indices[k]] != 0;
  }
  u32 unreached = 0;
  UNROLL for (i32 k = 0; k < CELLS_PER_ITEM; ++k) {
    if (!has_bit(in_array, k)) continue;
    const bool is_nan = is_nan_bits(bits[k], &encoding.order);
    const u32 count = !is_open[k] || is_nan ? BLOCKED : is_marker[k] ? 0 : UNREACHED;
    steps[indices[k]] = count;
    if (count == 0) levels[indices[k]] = (BITS)level_of(bits[k], &encoding);
    unreached += count == UNREACHED;
  }
  const bool has_work = group_sum_u32(unreached, scratch) > 0;
  if (local_id() == 0) {
    is_queued[tile.id] = has_work;
    if (has_work) append(&queues, tile.id, tile.colour);
  }
}

// Follows cheapest neighbours from each sample to a marker, or to the first sample outside the tile, and
// makes that its parent. A marker is its own. Samples whose ways leave the tile get no label yet: `pending`
// has a byte for each work-item, with a bit for each of its cells.
KERNEL void paint_within_tiles(Shuffle tiles, IN(markers), IN(levels), IN(steps), IN(neighbours),
                               OUT(parents), OUT(pending), OUT(out), Grid grid, ItemSteps item_steps) {
  OPEN(const LABEL, markers);
  OPEN(const BITS, levels);
  OPEN(const u32, steps);
  OPEN(const Neighbour, neighbours);
  OPEN(u32, parents);
  OPEN(u8, pending);
  OPEN(LABEL, out);
  const Tile tile = tile_at(&grid, (u32)own_tile(tiles));
  SHARED u16 reached_cells[TILE_CELLS];
  // The next cell on the way, or at the last AT_MARKER or AT_SIDE. There `ends` has the parent.
  SHARED u16 next_cells[TILE_CELLS];
  SHARED u32 ends[TILE_CELLS];
  SHARED u16 last_cells[TILE_CELLS];
  SHARED u32 reached_count;
  if (local_id() == 0) reached_count = 0;
  sync_group();

  // List the cells that were reached, so that no work-item idles on the others.
  u32 indices[CELLS_PER_ITEM];
  const u32 in_array = find_own_cells(indices, &grid, &tile, &item_steps);
  u32 reached = 0;
  UNROLL for (i32 k = 0; k < CELLS_PER_ITEM; ++k) reached |=
      (u32)((has_bit(in_array, k) ? steps[indices[k]] : BLOCKED) < UNREACHED) << k;
  UNROLL for (i32 k = 0; k < CELLS_PER_ITEM; ++k) {
    if (has_bit(reached, k)) reached_cells[atomic_add32(&reached_count, 1u)] = own_cell(k);
  }
  sync_group();

  // Find each one's cheapest neighbour.
  for (u32 i = local_id(); i < reached_count; i += GROUP_SIZE) {
    const u32 cell = reached_cells[i];
    const Place place = place_of(&grid, &tile, cell);
    const bool is_marker = markers[place.index] != 0;
    Cost least = no_way();
    u32 parent = place.index;
    u32 next = AT_SIDE;
    FOR_NEIGHBOURS(n) {
      const bool is_inside = (neighbours[n].sides & place.array_sides) == 0;
      const u32 other = place.index + (is_inside ? neighbours[n].step : 0);
      const Cost way = cost_at(levels, steps, other);
      if (!is_inside || !is_cheaper(way, least)) continue;
      least = way;
      parent = other;
      next = (neighbours[n].sides & place.tile_sides) == 0 ? cell + neighbours[n].step_in_tile : AT_SIDE;
    }
    next_cells[cell] = is_marker ? AT_MARKER : next;
    ends[cell] = is_marker ? place.index : parent;
  }
  sync_group();

  // Walk to the end. No way is longer than the tile.
  for (u32 i = local_id(); i < reached_count; i += GROUP_SIZE) {
    u32 cell = reached_cells[i];
    while (next_cells[cell] < TILE_CELLS) cell = next_cells[cell];
    last_cells[reached_cells[i]] = cell;
  }
  sync_group();

  // Write whole rows of labels.
  LABEL labels[CELLS_PER_ITEM];
  u32 leaving = 0;
  UNROLL for (i32 k = 0; k < CELLS_PER_ITEM; ++k) {
    labels[k] = 0;
    if (!has_bit(reached, k)) continue;
    const u32 last = last_cells[own_cell(k)];
    parents[indices[k]] = ends[last];
    if (next_cells[last] == AT_MARKER) labels[k] = markers[ends[last]];
    leaving |= (u32)(next_cells[last] == AT_SIDE) << k;
  }
  UNROLL for (i32 k = 0; k < CELLS_PER_ITEM; ++k) {
    if (has_bit(in_array, k)) out[indices[k]] = labels[k];
  }
  pending[(i64)tile.id * GROUP_SIZE + local_id()] = (u8)leaving;
}

// Follows parents to a marker. A sample that does not get there keeps how far it got, and asks for another
// pass by raising `unfinished` to this one's number. Others do the same meanwhile: any parent that they write
// is an ancestor too.
KERNEL void paint_across_tiles(Shuffle tiles, IN(markers), INOUT(parents), IN(pending), INOUT(out),
                               INOUT(unfinished), u32 pass, Grid grid, ItemSteps item_steps) {
  OPEN(const LABEL, markers);
  OPEN(u32, parents);
  OPEN(const u8, pending);
  OPEN(LABEL, out);
  OPEN(u32, unfinished);
  const i64 tile_id = own_tile(tiles);
  const u32 own = pending[tile_id * GROUP_SIZE + local_id()];
  if (own == 0) return;
  const Tile tile = tile_at(&grid, (u32)tile_id);
  u32 indices[CELLS_PER_ITEM];
  find_own_cells(indices, &grid, &tile, &item_steps);

  // A work-item's cells climb side by side, so that their loads overlap.
  u32 ancestors[CELLS_PER_ITEM];
  UNROLL for (i32 k = 0; k < CELLS_PER_ITEM; ++k) ancestors[k] = indices[k];
  u32 climbing = own;
  for (i32 hop = 0; hop <= MOST_HOPS && climbing != 0; ++hop) {
    u32 above[CELLS_PER_ITEM];
    UNROLL for (i32 k = 0; k < CELLS_PER_ITEM; ++k) above[k] =
        has_bit(climbing, k) ? atomic_peek32(parents + ancestors[k]) : ancestors[k];
    UNROLL for (i32 k = 0; k < CELLS_PER_ITEM; ++k) {
      if (above[k] == ancestors[k]) climbing &= ~(1u << k);
      ancestors[k] = above[k];
    }
  }
  LABEL labels[CELLS_PER_ITEM];
  UNROLL for (i32 k = 0; k < CELLS_PER_ITEM; ++k) labels[k] = has_bit(own, k) ? markers[ancestors[k]] : 0;
  UNROLL for (i32 k = 0; k < CELLS_PER_ITEM; ++k) {
    if (has_bit(own, k)) out[indices[k]] = labels[k];
    if (has_bit(climbing, k)) atomic_exchange32(parents + indices[k], ancestors[k]);
  }
  if (climbing != 0 && atomic_peek32(unfinished) < pass) atomic_max32(unfinished, pass);
}
