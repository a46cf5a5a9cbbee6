// Takes planes to a coarser grid along both their axes, or back, with one read and one write. Either axis may
// have a factor of 1, and is then left alone. The sums are those of band.cl, in the same order.
//
// A cell is the samples between two of the coarse grid. A spline spans at most SPLINE_CELLS of them.

#define HALF_SPLINE (SPLINE_CELLS / 2)
#define FOR_EACH_PHASE(phase) UNROLL for (i32 phase = 0; phase < LARGEST_FACTOR; ++phase)

typedef struct {
  Offsets plane;
  Index row, column;
} TilePlace;

FUNCTION TilePlace place_of_tile(const ResampleGeometry* geometry, Index tile) {
  const Index band = quotient(tile, geometry->tiles_across);
  const Index plane = quotient(band, geometry->tiles_down);
  const TilePlace place = {offsets_at(&geometry->planes, plane),
                           band - plane * (Index)geometry->tiles_down.value,
                           tile - band * (Index)geometry->tiles_across.value};
  return place;
}

// To the coarse grid. Each work-item reduces a column, and after an exchange through local memory, the rows.

#define CELLS_AT_ONCE 4
#define ROWS_AT_ONCE 3
#define MOST_TILE_SAMPLES ((REDUCED_ROWS + SPLINE_CELLS + CELLS_AT_ONCE) * LARGEST_FACTOR)
// One more Real after each 32 keeps work-items that are a factor apart out of each other's banks.
#define padded(index) ((index) + ((index) >> 5))
#define PITCH padded(GROUP_SIZE)

typedef struct {
  const GLOBAL u8* first;
  /// For each row that the tile reads, its offset.
  const LOCAL Index* offsets;
  Index top;
  bool meets_constant;
} Column;

// Reads `count` samples, `spacing` rows apart.
FUNCTION void load_samples(const Column* column, const ResampleGeometry* geometry, i32 first, i32 spacing,
                           i32 count, Real* samples) {
  if (READS_SOURCE && geometry->converts) {
    UNROLL for (i32 i = 0; i < REDUCED_ROWS; ++i) {
      if (i < count)
        samples[i] = to_real(((const GLOBAL Source*)column->first)[column->offsets[first + i * spacing]]);
    }
  } else {
    UNROLL for (i32 i = 0; i < REDUCED_ROWS; ++i) {
      if (i < count) samples[i] = ((const GLOBAL Real*)column->first)[column->offsets[first + i * spacing]];
    }
  }
}

FUNCTION Real or_outside(const Column* column, const ResampleGeometry* geometry, Real outside, i32 row,
                         Real sample) {
  return column->meets_constant && !is_inside(&geometry->down, column->top + row) ? outside : sample;
}

// Puts a value first, and drops the last.
FUNCTION void move_on(Real* values, i32 count, Real first) {
  UNROLL for (i32 i = 0; i < SPLINE_CELLS; ++i) {
    if (i >= count) break;
    const Real moved = values[i];
    values[i] = first;
    first = moved;
  }
}

// Each step counts for the results of SPLINE_CELLS cells, whose sums move on by one place with each cell.
FUNCTION void reduce_column(const Column* column, const ResampleGeometry* geometry,
                            const TABLE ReduceTables* tables, i32 rows, LOCAL Real* results) {
  const i32 factor = geometry->down_factor;
  Real sums[SPLINE_CELLS] = {0};
  Real cell_starts[HALF_SPLINE] = {0};
  Real last;
  load_samples(column, geometry, 0, 0, 1, &last);
  last = or_outside(column, geometry, tables->outside, 0, last);
  NO_UNROLL for (i32 first = 0; first < rows + SPLINE_CELLS - 1; first += CELLS_AT_ONCE) {
    Real samples[LARGEST_FACTOR][CELLS_AT_ONCE];
    FOR_EACH_PHASE(phase) {
      if (phase >= factor) break;
      load_samples(column, geometry, first * factor + phase + 1, factor, CELLS_AT_ONCE, samples[phase]);
    }
    if (column->meets_constant) {
      FOR_EACH_PHASE(phase) {
        if (phase >= factor) break;
        UNROLL for (i32 cell = 0; cell < CELLS_AT_ONCE; ++cell) {
          samples[phase][cell] = or_outside(column, geometry, tables->outside,
                                            (first + cell) * factor + phase + 1, samples[phase][cell]);
        }
      }
    }
    UNROLL for (i32 cell = 0; cell < CELLS_AT_ONCE; ++cell) {
      move_on(sums, SPLINE_CELLS, 0);
      move_on(cell_starts, HALF_SPLINE, last);
      FOR_EACH_PHASE(phase) {
        if (phase >= factor) break;
        const Real step = samples[phase][cell] - last;
        last = samples[phase][cell];
        UNROLL for (i32 i = 0; i < SPLINE_CELLS; ++i) sums[i] += tables->down[phase][i] * step;
      }
      const i32 row = first + cell - (SPLINE_CELLS - 1);
      if ((u32)row < (u32)rows) results[row * PITCH] = cell_starts[HALF_SPLINE - 1] + sums[SPLINE_CELLS - 1];
    }
  }
}

FUNCTION void copy_column(const Column* column, const ResampleGeometry* geometry, LOCAL Real* results) {
  Real samples[REDUCED_ROWS];
  load_samples(column, geometry, 0, 1, REDUCED_ROWS, samples);
  UNROLL for (i32 row = 0; row < REDUCED_ROWS; ++row) results[row * PITCH] = samples[row];
}

KERNEL void gaussian_reduce(i64 first_tile, IN(source), OUT(target), INOUT(flag), ResampleGeometry geometry,
                            TABLES(ReduceTables, tables)) {
  SHARED Real reduced[REDUCED_ROWS * PITCH];
  SHARED Index offsets[MOST_TILE_SAMPLES];
  SHARED u32 zones;
  OPEN(const u8, source);
  OPEN(Real, target);
  OPEN(u32, flag);
  OPEN_TABLES(ReduceTables, tables);

  // Find the rows to read.
  const TilePlace tile = place_of_tile(&geometry, (Index)(first_tile + group_id()));
  const i32 across_factor = (i32)geometry.across_factor.value;
  const Index first_row = tile.row * geometry.tile_cells;
  const Index first_result = (Index)geometry.first_column + tile.column * (Index)geometry.tile_width.value;
  const i32 rows = (i32)min((Index)geometry.rows - first_row, (Index)geometry.tile_cells);
  const i32 width = (i32)min((Index)geometry.end_column - first_result, (Index)geometry.tile_width.value);
  const Index top = (Index)geometry.first_down + first_row * geometry.down_factor;
  const i32 height =
      geometry.down_factor > 1 ? (rows + SPLINE_CELLS + CELLS_AT_ONCE) * geometry.down_factor : rows;
  NO_UNROLL for (i32 i = local_id(); i < MOST_TILE_SAMPLES; i += GROUP_SIZE) offsets[i] =
      repeated_anywhere(&geometry.down, top + min(i, height - 1)) * (Index)geometry.down_stride[0];
  if (is_in_vain(geometry.may_give_up, flag, &zones)) return;

  // Reduce down. Columns that no result of the tile needs are left out.
  const Index pixel =
      (Index)geometry.first_across + first_result / CHANNELS * across_factor + local_id() / CHANNELS;
  const Index x = repeated_anywhere(&geometry.across, pixel) * CHANNELS + local_id() % CHANNELS;
  LOCAL Real* const own = reduced + padded(local_id());
  if (is_constant_at(&geometry.across, pixel)) {
    NO_UNROLL for (i32 row = 0; row < rows; ++row) own[row * PITCH] = tables->outside;
  } else if (local_id() / CHANNELS <= (width / CHANNELS - 1) * across_factor + geometry.across_steps) {
    const i64 element_bytes = READS_SOURCE && geometry.converts ? sizeof(Source) : sizeof(Real);
    const Column column = {
        source + (tile.plane.of[0] + x * (Index)geometry.across_stride[0]) * element_bytes, offsets, top,
        geometry.down.is_constant != 0 && (top < 0 || top + height > (Index)geometry.down.length)};
    if (geometry.down_factor > 1) {
      reduce_column(&column, &geometry, tables, rows, own);
    } else {
      copy_column(&column, &geometry, own);
    }
  }
  sync_group();

  // Reduce across, and write.
  GLOBAL Real* const corner = target + tile.plane.of[1] + first_row * (Index)geometry.down_stride[1] +
                              first_result * (Index)geometry.across_stride[1];
  Real energy = 0;
  NO_UNROLL for (i32 item = local_id();; item += GROUP_SIZE) {
    const i32 turn = small_quotient(item, geometry.tile_width);
    const i32 result = item - turn * (i32)geometry.tile_width.value;
    const i32 row = turn * ROWS_AT_ONCE;
    if (row >= rows) break;
    if (result >= width) continue;
    const LOCAL Real* const samples = reduced + row * PITCH;
    const i32 start = result + result / CHANNELS * CHANNELS * (across_factor - 1);
    Real sums[ROWS_AT_ONCE] = {0};
    Real last[ROWS_AT_ONCE];
    UNROLL for (i32 i = 0; i < ROWS_AT_ONCE; ++i) last[i] = samples[i * PITCH + padded(start)];
    _Pragma("unroll 4") for (i32 step = 0; step < geometry.across_steps; ++step) {
      UNROLL for (i32 i = 0; i < ROWS_AT_ONCE; ++i) {
        const Real sample = samples[i * PITCH + padded(start + (step + 1) * CHANNELS)];
        sums[i] += tables->across[step] * (sample - last[i]);
        last[i] = sample;
      }
    }
    UNROLL for (i32 i = 0; i < ROWS_AT_ONCE; ++i) {
      if (row + i >= rows) break;
      const Real value = samples[i * PITCH + padded(start + geometry.across_nearest * CHANNELS)] + sums[i];
      corner[(row + i) * (Index)geometry.down_stride[1] + result * (Index)geometry.across_stride[1]] = value;
      energy += value * value;
    }
  }

  // Samples beyond the borders repeat others, which their own tiles flag.
  if (geometry.checks_samples && is_flagged(energy)) {
    const i64 last_row = geometry.down.length - 1;
    const i64 left = geometry.first_across * CHANNELS + (i64)first_result * across_factor;
    const i64 last_column = geometry.across.length * CHANNELS - 1;
    flag_zones(
        zones_of(tile.plane.of[2] + clamp((i64)top, (i64)0, last_row) * geometry.down_stride[2] +
                     clamp(left, (i64)0, last_column) * geometry.across_stride[2],
                 tile.plane.of[2] + clamp((i64)top + height, (i64)0, last_row) * geometry.down_stride[2] +
                     clamp(left + GROUP_SIZE, (i64)0, last_column) * geometry.across_stride[2],
                 geometry.zone_shift),
        flag);
  }
}

// Back to the fine grid. Each work-item goes down a column of results, and expands each coarse row for
// itself.

#define LOADS_AT_ONCE 6

// The result between the two middle samples of a window.
FUNCTION Real interpolated(const Real* window, const Real* weights, bool is_nearer_next) {
  Real sum = 0;
  UNROLL for (i32 i = 0; i < SPLINE_CELLS; ++i) sum += weights[i] * (window[i + 1] - window[i]);
  return (is_nearer_next ? window[HALF_SPLINE + 1] : window[HALF_SPLINE]) + sum;
}

FUNCTION Real expanded_across(const LOCAL Real* first, const Real* weights, bool is_nearer_next) {
  Real window[SPLINE_CELLS + 1];
  UNROLL for (i32 i = 0; i <= SPLINE_CELLS; ++i) window[i] = first[i * CHANNELS];
  return interpolated(window, weights, is_nearer_next);
}

// Copies the first `columns` of some rows to local memory.
FUNCTION void load_tile(const GLOBAL Real* corner, const ResampleGeometry* geometry, i32 rows, i32 columns,
                        LOCAL Real* tile) {
  const i32 pitch = (i32)geometry->tile_width.value;
  NO_UNROLL for (i32 first = local_id(); first < rows * pitch; first += LOADS_AT_ONCE * GROUP_SIZE) {
    Real samples[LOADS_AT_ONCE];
    UNROLL for (i32 i = 0, at = first; i < LOADS_AT_ONCE; ++i, at += GROUP_SIZE) {
      const i32 row = small_quotient(at, geometry->tile_width);
      samples[i] = corner[min(row, rows - 1) * (Index)geometry->down_stride[0] +
                          min(at - row * pitch, columns - 1) * (Index)geometry->across_stride[0]];
    }
    UNROLL for (i32 i = 0, at = first; i < LOADS_AT_ONCE; ++i, at += GROUP_SIZE) {
      if (at < rows * pitch) tile[at] = samples[i];
    }
  }
}

FUNCTION GLOBAL u8* store_result(GLOBAL u8* out, const ResampleGeometry* geometry, i64 step_bytes,
                                 Real value) {
  if (WRITES_TARGET && geometry->converts) {
    *(GLOBAL Target*)out = to_target(value);
  } else {
    *(GLOBAL Real*)out = value;
  }
  return out + step_bytes;
}

KERNEL void gaussian_expand(i64 first_tile, IN(source), OUT(target), INOUT(flag), ResampleGeometry geometry,
                            TABLES(ExpandTables, tables)) {
  SHARED Real coarse[COARSE_TILE_REALS];
  SHARED u32 zones;
  OPEN(const Real, source);
  OPEN(u8, target);
  OPEN(u32, flag);
  OPEN_TABLES(ExpandTables, tables);

  // Read the tile's part of the coarse grid.
  const TilePlace tile = place_of_tile(&geometry, (Index)(first_tile + group_id()));
  const bool expands_across = geometry.across_factor.value > 1;
  const i32 factor = geometry.down_factor;
  const Index left = (Index)geometry.first_column + tile.column * GROUP_SIZE;
  const Index right = min(left + GROUP_SIZE, (Index)geometry.end_column) - 1;
  const Index left_cell = quotient(left / CHANNELS, geometry.across_factor);
  const i32 cells_across = (i32)(quotient(right / CHANNELS, geometry.across_factor) - left_cell) + 1;
  const Index top_cell = tile.row * geometry.tile_cells;
  i32 rows_left = (i32)min((Index)geometry.rows - top_cell * factor, (Index)geometry.tile_cells * factor);
  i32 missing = factor > 1 ? SPLINE_CELLS : 0;
  load_tile(source + tile.plane.of[0] +
                ((Index)geometry.first_down + top_cell) * (Index)geometry.down_stride[0] +
                ((Index)geometry.first_across + left_cell) * CHANNELS * (Index)geometry.across_stride[0],
            &geometry, (rows_left + factor - 1) / factor + missing,
            (cells_across + (expands_across ? SPLINE_CELLS : 0)) * CHANNELS, coarse);
  if (is_in_vain(geometry.may_give_up, flag, &zones)) return;

  // Find the column, and its weights across.
  const Index x = left + local_id();
  if (x > right) return;
  const Index cell = quotient(x / CHANNELS, geometry.across_factor);
  const i32 own_phase = (i32)(x / CHANNELS - cell * (Index)geometry.across_factor.value);
  Real across[SPLINE_CELLS];
  UNROLL for (i32 i = 0; i < SPLINE_CELLS; ++i) across[i] = tables->across[own_phase][i];
  const i64 element_bytes = WRITES_TARGET && geometry.converts ? sizeof(Target) : sizeof(Real);
  const i64 step_bytes = geometry.down_stride[1] * element_bytes;
  const LOCAL Real* next = coarse + (i32)((cell - left_cell) * CHANNELS + x % CHANNELS);
  GLOBAL u8* out = target + (tile.plane.of[1] + x * (Index)geometry.across_stride[1]) * element_bytes +
                   top_cell * factor * step_bytes;

  const i32 pitch = (i32)geometry.tile_width.value;
  const bool is_nearer_next = own_phase >= tables->across_turn;
  if (factor == 1) {
    _Pragma("unroll 4") for (; rows_left > 0; --rows_left, next += pitch) out =
        store_result(out, &geometry, step_bytes, expanded_across(next, across, is_nearer_next));
    return;
  }

  // Expand each coarse row, and give the results of a cell once its window is full.
  Real column[SPLINE_CELLS + 1] = {0};
  NO_UNROLL for (; rows_left > 0; --missing, next += pitch) {
    UNROLL for (i32 i = 0; i < SPLINE_CELLS; ++i) column[i] = column[i + 1];
    column[SPLINE_CELLS] = expands_across ? expanded_across(next, across, is_nearer_next) : *next;
    if (missing > 0) continue;
    FOR_EACH_PHASE(phase) {
      if (phase >= min(factor, rows_left)) break;
      Real down[SPLINE_CELLS];
      UNROLL for (i32 i = 0; i < SPLINE_CELLS; ++i) down[i] = tables->down[phase][i];
      out = store_result(out, &geometry, step_bytes, interpolated(column, down, phase >= tables->down_turn));
    }
    rows_left -= factor;
  }
}
