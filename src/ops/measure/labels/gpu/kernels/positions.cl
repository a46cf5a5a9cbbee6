// Finds where each cell first has its least value, its greatest, and NaN. A position has 32 bits.

FUNCTION void lower_position(GLOBAL u64* word, u32 position) {
  if (stale_peek32((GLOBAL u32*)word) > position) atomic_min32((GLOBAL u32*)word, position);
}

KERNEL void find_positions(Shuffle tiles, IN(keys), IN(values), TileGeometry geometry, ID_TABLE, IN(cells),
                           INOUT(positions)) {
  SHARED u32 origin[MOST_AXES];
  OPEN(const Key, keys);
  OPEN(const T, values);
  OPEN_ID_TABLE;
  OPEN(const struct CellStats, cells);
  OPEN(struct Positions, positions);
  Tile tile;
  find_tile(&tile, origin, &geometry, own_tile(tiles));
  NO_UNROLL for (i32 first = 0; first < tile.my_items; first += BATCH) {
    PixelBatch batch;
    load_batch(&batch, keys, values, id_table, &geometry, &tile, first);
    FOR_EACH_IN_BATCH {
      const u64 cell = cell_in(batch.rows[i]);
      const OrderedBits value = batch.values[i];
      const OrderedBits least = (OrderedBits)cells[cell].least;
      const OrderedBits greatest = (OrderedBits)cells[cell].greatest;
      if ((value > least && value < greatest) || first + i >= tile.my_items) continue;
      const u32 position = (u32)(tile.first[POSITION] + (first + i) * geometry.item_stride[POSITION]);
      if (value < least || value > greatest) {
        lower_position(&positions[cell].nan, position);
        continue;
      }
      if (value == least) lower_position(&positions[cell].least, position);
      if (value == greatest) lower_position(&positions[cell].greatest, position);
    }
  }
}
