// Direct filters down and across a tile of a plane, with one read and one write. Each work-item filters a
// column of TILE_ROWS in registers, and after an exchange through local memory, packs of the rows.
// Both weigh the steps between samples: see Band.
//
// With STACKED there is no filter down, and a tile's rows are consecutive stretches of one long row.

#define HALO (ACROSS_RADIUS * CHANNELS)
#define COLUMN_SAMPLES (TILE_ROWS + 2 * DOWN_RADIUS)
#define ROW_PACKS (GROUP_SIZE / REALS_PER_PACK)
#define PACKS_PER_WINDOW ((2 * HALO + 2 * REALS_PER_PACK - 1) / REALS_PER_PACK)
// From one row of a tile to the next.
#define ROW_DOWN (STACKED ? 0 : 1)
#define ROW_ACROSS (STACKED ? TILE_WIDTH : 0)

// The pixel that an element of a row belongs to, also left of the row.
FUNCTION Index pixel_of(Index x) { return (x + HALO) / CHANNELS - ACROSS_RADIUS; }

FUNCTION Index extended_across(const Border* across, Index x) {
  return x + (extended(across, pixel_of(x)) - pixel_of(x)) * CHANNELS;
}

// The result at the middle of a window of samples. Neighbouring calls share their subtractions.
FUNCTION Real filtered_sample(const TABLE SmallFilter* filter, i32 radius, const Real* window, i32 spacing) {
  Real sum = 0;
  UNROLL for (i32 i = 0; i < 2 * radius; ++i) {
    sum += filter->steps[i] * (window[(i + 1) * spacing] - window[i * spacing]);
  }
  return filter->gain * window[radius * spacing] + sum;
}

FUNCTION void load_column(const GLOBAL Source* plane, const Fir2dGeometry* geometry, Index top, Index x,
                          const TABLE Fir2dTables* tables, Real* samples) {
  const Index down = (Index)geometry->down_stride[0];
  const Index across = (Index)geometry->across_stride[0];
  const bool is_interior =
      STACKED ? x >= 0 && pixel_of(x + COLUMN_SAMPLES * TILE_WIDTH) < (Index)geometry->across.length
              : top >= 0 && top + COLUMN_SAMPLES <= (Index)geometry->down.length;
  if (is_interior) {
    const GLOBAL Source* next = plane + (top * down + extended_across(&geometry->across, x) * across);
    const Index step = ROW_DOWN * down + ROW_ACROSS * across;
    UNROLL for (i32 i = 0; i < COLUMN_SAMPLES; ++i, STEP(Source, next, step)) samples[i] = to_real(*next);
    return;
  }
  UNROLL for (i32 i = 0; i < COLUMN_SAMPLES; ++i) {
    const Real sample = to_real(plane[extended(&geometry->down, top + i * ROW_DOWN) * down +
                                      extended_across(&geometry->across, x + i * ROW_ACROSS) * across]);
    const bool is_outside = STACKED ? is_constant_at(&geometry->across, pixel_of(x + i * ROW_ACROSS))
                                    : is_constant_at(&geometry->down, top + i);
    samples[i] = is_outside ? tables->outside_down : sample;
  }
}

FUNCTION RealPack filter_across(const LOCAL Pack* window, const TABLE SmallFilter* filter) {
  Real samples[PACKS_PER_WINDOW * REALS_PER_PACK];
  UNROLL for (i32 pack = 0; pack < PACKS_PER_WINDOW; ++pack) {
    RealPack loaded;
    loaded.pack = window[pack];
    UNROLL for (i32 i = 0; i < REALS_PER_PACK; ++i) samples[pack * REALS_PER_PACK + i] = loaded.item[i];
  }
  RealPack results;
  UNROLL for (i32 i = 0; i < REALS_PER_PACK; ++i) {
    results.item[i] = filtered_sample(filter, ACROSS_RADIUS, samples + i, CHANNELS);
  }
  return results;
}

KERNEL void gaussian_fir_2d(i64 first_tile, IN(source), OUT(target), INOUT(flag), Fir2dGeometry geometry,
                            TABLES(Fir2dTables, tables)) {
  SHARED Pack rows[TILE_ROWS * ROW_PACKS];
  OPEN(const Source, source);
  OPEN(Target, target);
  OPEN(u32, flag);
  OPEN_TABLES(Fir2dTables, tables);

  const Index tile = (Index)(first_tile + group_id());
  const Index band = quotient(tile, geometry.fast_tiles);
  const Index plane_index = quotient(band, geometry.slow_tiles);
  const Index fast = tile - band * (Index)geometry.fast_tiles.value;
  const Index slow = band - plane_index * (Index)geometry.slow_tiles.value;
  const Offsets plane = axis_offsets(&geometry.planes, plane_index);
  const Index top = (geometry.goes_down_first ? fast : slow) * (STACKED ? 1 : TILE_ROWS);
  const Index left = (geometry.goes_down_first ? slow : fast) * (STACKED ? TILE_ROWS : 1) * TILE_WIDTH;
  const Index row_length = (Index)geometry.across.length * CHANNELS;

  // Filter down.
  const Index x = left - HALO + local_id();
  LOCAL Real* const filtered = (LOCAL Real*)rows + local_id();
  Real energy = 0;
  if (!STACKED && is_constant_at(&geometry.across, pixel_of(x))) {
    NO_UNROLL for (i32 row = 0; row < TILE_ROWS; ++row) filtered[row * GROUP_SIZE] = tables->outside_across;
  } else if (x < row_length + HALO) {
    Real samples[COLUMN_SAMPLES];
    load_column(source + plane.of[0], &geometry, top - DOWN_RADIUS, x, tables, samples);
    UNROLL for (i32 row = 0; row < TILE_ROWS; ++row) {
      filtered[row * GROUP_SIZE] = filtered_sample(&tables->down, DOWN_RADIUS, samples + row, 1);
      energy += samples[row + DOWN_RADIUS] * samples[row + DOWN_RADIUS];
    }
  }
  sync_group();
  if (geometry.checks_samples && is_flagged(energy)) {
    const i64 last_row = min((i64)top + (TILE_ROWS - 1) * ROW_DOWN, geometry.down.length - 1);
    const i64 last_x = min((i64)left + (STACKED ? TILE_ROWS : 1) * TILE_WIDTH, (i64)row_length) - 1;
    flag_zones(zones_of(plane.of[2] + top * geometry.down_stride[2] + left * geometry.across_stride[2],
                        plane.of[2] + last_row * geometry.down_stride[2] + last_x * geometry.across_stride[2],
                        geometry.zone_shift),
               flag);
  }

  // Filter across, and write.
  const i32 column = local_id() % ROW_PACKS * REALS_PER_PACK;
  if (column >= TILE_WIDTH) return;
  const Index down = (Index)geometry.down_stride[1];
  const Index across = (Index)geometry.across_stride[1];
  const Index row_stride = ROW_DOWN * down + ROW_ACROSS * across;
  const i32 first_row = local_id() / ROW_PACKS;
  const i32 rows_left = STACKED ? TILE_ROWS : (i32)min((Index)geometry.down.length - top, (Index)TILE_ROWS);
  const i32 columns_left = (i32)min(row_length - left - column, (Index)TILE_ROWS * GROUP_SIZE);
  GLOBAL Target* out =
      target + plane.of[1] + (top * down + (left + column) * across + first_row * row_stride);
  const bool is_whole =
      rows_left == TILE_ROWS && columns_left - (TILE_ROWS - 1) * ROW_ACROSS >= REALS_PER_PACK;
  if (is_whole && geometry.stores_packs) {
    UNROLL for (i32 turn = 0; turn < TILE_ROWS;
                turn += REALS_PER_PACK, STEP(Target, out, REALS_PER_PACK * row_stride)) {
      store_pack(out, filter_across(rows + turn * ROW_PACKS + local_id(), &tables->across).pack);
    }
    return;
  }
  NO_UNROLL for (i32 turn = 0; turn < TILE_ROWS;
                 turn += REALS_PER_PACK, STEP(Target, out, REALS_PER_PACK * row_stride)) {
    const i32 count = columns_left - (first_row + turn) * ROW_ACROSS;
    if (first_row + turn >= rows_left || count <= 0) break;
    const RealPack results = filter_across(rows + turn * ROW_PACKS + local_id(), &tables->across);
    if (geometry.stores_packs && count >= REALS_PER_PACK) {
      store_pack(out, results.pack);
    } else {
      UNROLL for (i32 i = 0; i < REALS_PER_PACK; ++i) {
        if (i < count) out[i * across] = to_target(results.item[i]);
      }
    }
  }
}
