// The passes down and across a plane, and the feature's formula, with one read and one write. The source is
// the input or, for a volume, the results of depth.cl.
//
// A tile goes in bands. Each work-item filters one column of a band in registers, for every derivative, and
// after an exchange through local memory, packs of its rows. There are BANDS of them side by side: one for
// each derivative, but the terms of a Laplacian that are only smoothed across share one.

#define DERIVATIVES derivative_count(FEATURE, RANK)
#define RESULTS result_count(FEATURE, RANK)
#define REALS_PER_PACK (PACK_BYTES / REAL_BYTES)
#define ROW_PACKS (GROUP_SIZE / REALS_PER_PACK)
#define TILE_WIDTH (GROUP_SIZE - WINDOW)
#define TILE_PACKS (TILE_WIDTH / REALS_PER_PACK)
#define order_of(derivative, axis) order_along(FEATURE, RANK, derivative, axis)

DEFINE_PACK(RealPack, Real);

// Fills a column of the bands that come from the source with this order in depth.
FUNCTION void filter_down(const GLOBAL Source* column, bool is_outside, const LOCAL Index* rows, i64 stride,
                          i32 deep_order, const WEIGHTS PlaneTables* tables, LOCAL Real* bands) {
  const Real outside = deep_order == 0 ? tables->outside : 0;
  Real samples[BAND_ROWS + WINDOW];
  UNROLL for (i32 i = 0; i < BAND_ROWS + WINDOW; ++i) {
    samples[i] = read_sample(column, is_outside ? OUTSIDE : rows[i], stride, outside);
  }
  Real sums[MOST_DERIVATIVES][BAND_ROWS] = {{0}};
  UNROLL for (i32 k = RADIUS; k >= 0; --k) {
    UNROLL for (i32 d = 0; d < DERIVATIVES; ++d) {
      if (order_of(d, DEEP) != deep_order) continue;
      UNROLL for (i32 row = 0; row < BAND_ROWS; ++row) {
        add_term(&tables->down, order_of(d, DOWN), deep_order > 0, samples + row, k, &sums[d][row]);
      }
    }
  }
  UNROLL for (i32 d = 0; d < DERIVATIVES; ++d) {
    if (order_of(d, DEEP) != deep_order) continue;
    UNROLL for (i32 row = 0; row < BAND_ROWS; ++row) {
      LOCAL Real* place = bands + (min(d, BANDS - 1) * BAND_ROWS + row) * GROUP_SIZE;
      *place = d < BANDS ? sums[d][row] : *place + sums[d][row];
    }
  }
}

// The results for one pack of a row. `window` is where its samples start in the first band.
FUNCTION void filter_across(const LOCAL Pack* window, const WEIGHTS PlaneTables* tables, RealPack* results) {
  Real derivatives[REALS_PER_PACK][MOST_DERIVATIVES] = {{0}};
  UNROLL for (i32 d = 0; d < BANDS; ++d) {
    Real samples[REALS_PER_PACK + WINDOW];
    UNROLL for (i32 pack = 0; pack <= WINDOW / REALS_PER_PACK; ++pack) {
      RealPack loaded;
      loaded.pack = window[d * BAND_ROWS * ROW_PACKS + pack];
      UNROLL for (i32 i = 0; i < REALS_PER_PACK; ++i) samples[pack * REALS_PER_PACK + i] = loaded.item[i];
    }
    const i32 order = order_of(d, ACROSS);
    UNROLL for (i32 k = RADIUS; k >= 0; --k) {
      UNROLL for (i32 i = 0; i < REALS_PER_PACK; ++i) {
        add_term(&tables->across, order, order == 0, samples + i, k, &derivatives[i][d]);
      }
    }
  }
  UNROLL for (i32 i = 0; i < REALS_PER_PACK; ++i) {
    Real values[3];
    combine(FEATURE, min(RANK, BANDS), derivatives[i], values);
    UNROLL for (i32 k = 0; k < RESULTS; ++k) results[k].item[i] = values[k];
  }
}

// `count` is the number of samples from the pack's first to the end of its row.
FUNCTION void store_results(const RealPack* results, i32 count, const PlaneGeometry* geometry,
                            GLOBAL Real* out) {
  if (geometry->stores_packs) {
    UNROLL for (i32 k = 0; k < RESULTS; ++k) store_pack(out + k * geometry->result_stride, results[k].pack);
    return;
  }
  UNROLL for (i32 i = 0; i < REALS_PER_PACK; ++i, out += geometry->across_stride) {
    if (i >= count) break;
    UNROLL for (i32 k = 0; k < RESULTS; ++k) out[k * geometry->result_stride] = results[k].item[i];
  }
}

KERNEL void features_plane(i64 first_tile, IN(source), OUT(target), INOUT(flag), PlaneGeometry geometry,
                           TABLES(PlaneTables)) {
  SHARED Pack bands[BANDS * BAND_ROWS * ROW_PACKS];
  SHARED Index rows[TILE_ROWS + WINDOW];
  OPEN(const Source, source);
  OPEN(Real, target);
  OPEN(u32, flag);
  OPEN_TABLES(PlaneTables);

  // Find the tile, and this work-item's column in it.
  const Offsets tile = axis_offsets(&geometry.tiles, first_tile + group_id());
  const Index tile_row = quotient((Index)tile.of[TILE_IN_PLANE], geometry.tiles_across);
  const Index top = tile_row * TILE_ROWS;
  const Index left = ((Index)tile.of[TILE_IN_PLANE] - tile_row * (Index)geometry.tiles_across) * TILE_WIDTH;
  const i32 height = (i32)min((Index)geometry.down.length - top, (Index)TILE_ROWS);
  const i32 width = (i32)min((Index)geometry.across.length - left, (Index)TILE_WIDTH);
  find_samples(&geometry.down, top - RADIUS, TILE_ROWS + WINDOW, rows);
  const bool has_column = local_id() < width + WINDOW + REALS_PER_PACK;
  const Index x = sample_for(&geometry.across, left - RADIUS + local_id());
  const bool is_outside = HAS_CONSTANT_BORDER && x == OUTSIDE;
  const GLOBAL Source* column = source + (tile.of[SOURCE_PLANE] + x * geometry.across_stride);
  GLOBAL Real* out = target + (geometry.target_start + tile.of[TARGET_PLANE] + top * geometry.down_stride +
                               left * geometry.across_stride);

  Real spoilt = 0;
  i32 band = 0;
  NO_UNROLL do {
    // Down. The barrier keeps a compiler from holding the samples of all the sources in registers at once.
    UNROLL for (i32 order = 0; order < (RANK == 3 ? ORDERS : 1); ++order) {
      if (!uses_order(FEATURE, order)) continue;
      if (NVIDIA_ARCH && order > 0) sync_warp();
      if (!has_column) continue;
      filter_down(column + order_index(FEATURE, order) * geometry.order_stride, is_outside, rows + band,
                  geometry.down_stride, order, tables, (LOCAL Real*)bands + local_id());
    }
    sync_group();

    // Across, and out.
    const u32 packs = min(height - band, BAND_ROWS) * TILE_PACKS;
    NO_UNROLL for (u32 pack = local_id(); pack < packs; pack += GROUP_SIZE) {
      const i32 row = pack / TILE_PACKS;
      const i32 start = pack % TILE_PACKS * REALS_PER_PACK;
      if (start >= width) continue;
      RealPack results[3];
      filter_across(bands + (pack + row * (ROW_PACKS - TILE_PACKS)), tables, results);
      UNROLL for (i32 i = 0; i < REALS_PER_PACK; ++i) spoilt += 0 * results[0].item[i];
      store_results(
          results, width - start, &geometry,
          out + ((band + row) * (Index)geometry.down_stride + start * (Index)geometry.across_stride));
    }
    sync_group();
    band += BAND_ROWS;
  }
  while (band < height);
  if (geometry.checks_results && spoilt != 0) atomic_or32(flag, 1u);
}
