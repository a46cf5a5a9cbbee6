// Makes a table from records, with a work-item for each cell.

// The table's first word is raised if a sum overflows. `sources` and `skipped_row` are those of
// a Selection.
KERNEL void write_table(i64 first_tile, IN(cells), IN(positions), IN(moments), IN(ranked), IN(coordinates),
                        IN(products), IN(exits), IN(fractions), IN(sources), i32 has_sources, i64 skipped_row,
                        i32 has_values, struct TableFormat format, INOUT(table)) {
  OPEN(const struct CellStats, cells);
  OPEN(const struct Positions, positions);
  OPEN(const f64, moments);
  OPEN(const u64, ranked);
  OPEN(const struct CoordinateStats, coordinates);
  OPEN(const struct Wide, products);
  OPEN(const u64, exits);
  OPEN(const f64, fractions);
  OPEN(const i32, sources);
  OPEN(u64, table);
  const struct Records records = {cells, positions, moments, ranked, coordinates, products, exits, fractions};
  const i64 index = (first_tile + group_id()) * GROUP_SIZE + local_id();
  const i64 row = index / format.planes;
  const i64 plane = index - row * format.planes;
  if (row >= format.rows) return;

  const i64 source = has_sources ? sources[row] : row + (skipped_row != ABSENT && row >= skipped_row ? 1 : 0);
  if (plane == 0) write_row(&format, &records, table, row, source);
  if (!has_values) return;
  const i64 cell = source == ABSENT ? source : source * format.planes + plane;
  if (!write_cell(&format, &records, table, index, cell)) atomic_or32((GLOBAL u32*)table, 1u);
}
