// Lines that lie side by side. The group is a grid: each work-item owns WIDTH neighbouring lines (a pack's
// worth, or one), and the team down each column of the grid shares a chunk's rows.

// Packs of narrow elements, and positions, leave no registers for more.
#define LOADS_IN_FLIGHT (WIDTH == 1 || (T_BITS == 32 && !POSITIONS) ? 8 : 4)

#if POSITIONS
typedef Extremes Cell;
#define cell_of(extremes) (extremes)
#define extremes_in(cell) (cell)
#else
// Extremes in the elements' own width, which leaves local memory for more groups.
typedef struct {
  T low, high;
} Cell;

FUNCTION Cell cell_of(Extremes extremes) {
  const Cell cell = {item_of(extremes.low), item_of(extremes.high)};
  return cell;
}

FUNCTION Extremes extremes_in(Cell cell) { return extremes_from(key_of(cell.low), key_of(cell.high), 0, 0); }
#endif

FUNCTION void read_rows(const GLOBAL T* top, i64 row_stride, i32 rows, i32 rank, i32 team_size,
                        Extremes* mine) {
  // Past the end the last row is read again, which changes nothing.
  for (i32 first = rank; first < rows; first += LOADS_IN_FLIGHT * team_size) {
    Items loaded[LOADS_IN_FLIGHT];
    i32 row[LOADS_IN_FLIGHT];
    UNROLL for (i32 load = 0; load < LOADS_IN_FLIGHT; ++load) {
      row[load] = min(first + load * team_size, rows - 1);
#if WIDTH == 1
      loaded[load].item[0] = top[row[load] * row_stride];
#else
      loaded[load].pack = load_pack(top + row[load] * row_stride);
#endif
    }
    UNROLL for (i32 load = 0; load < LOADS_IN_FLIGHT; ++load) {
      UNROLL for (i32 i = 0; i < WIDTH; ++i) {
        absorb_key(&mine[i], WIDTH == 1 ? key_of(loaded[load].item[0]) : key_in(&loaded[load], i), row[load]);
      }
    }
  }
}

KERNEL void minmax_columns(i64 first_tile, IN(data), RESULTS, SweepGeometry sweep) {
  SHARED Cell cells[GROUP_SIZE * WIDTH];
  OPEN(const T, data);
  OPEN_RESULTS;
  const i32 teams = GROUP_SIZE / sweep.team_size;
  const i32 tile_width = teams * WIDTH;
  const i64 tiles_across = (sweep.lines + tile_width - 1) / tile_width;
  const i64 tile = first_tile + group_id();
  const i64 chunk = tile / tiles_across;
  const i64 first_line = (tile - chunk * tiles_across) * tile_width;

  // Each work-item reads its share of the rows.
  const i32 rank = local_id() / teams;
  const i64 my_line = first_line + local_id() % teams * WIDTH;
  Extremes mine[WIDTH];
  UNROLL for (i32 i = 0; i < WIDTH; ++i) mine[i] = no_extremes();
  if (rank < sweep.team_size && my_line < sweep.lines) {
    read_rows(data + chunk_offsets(&sweep, my_line, chunk).of[INPUT], sweep.line_stride[INPUT],
              length_of_chunk(&sweep, chunk), rank, sweep.team_size, mine);
  }
  UNROLL for (i32 i = 0; i < WIDTH; ++i) cells[local_id() * WIDTH + i] = cell_of(mine[i]);
  sync_group();

  // Then one work-item per line joins the shares.
  NO_UNROLL for (i32 x = local_id(); x < tile_width && first_line + x < sweep.lines; x += GROUP_SIZE) {
    Extremes found = no_extremes();
    for (i32 y = 0; y < sweep.team_size; ++y) absorb(&found, extremes_in(cells[y * tile_width + x]));
    const Offsets at = chunk_offsets(&sweep, first_line + x, chunk);
    store_extremes(results, at.of[TARGET], found, at.of[POSITION], sweep.line_stride[POSITION]);
  }
}
