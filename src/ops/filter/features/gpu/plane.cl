// The passes down and across a plane, and the feature's formula, with one read and one write. The source is
// the input or, for a volume, the results of depth.cl.
//
// A tile goes in bands. Each work-item filters one column of a band in registers, for every derivative, and
// after an exchange through local memory, packs of its rows.

#define RESULTS result_count(FEATURE, RANK)
#define REALS_PER_PACK (PACK_BYTES / REAL_BYTES)
#define ROW_PACKS (GROUP_SIZE / REALS_PER_PACK)
#define TILE_WIDTH (GROUP_SIZE - WINDOW)
#define order_of(derivative, axis) order_along(FEATURE, RANK, derivative, axis)

DEFINE_PACK(RealPack, Real);

// Fills a column of each derivative's band, from the source with this order in depth.
FUNCTION void filter_down(const GLOBAL u8* column, bool is_outside, const LOCAL i64* offsets, i32 deep_order,
                          const WEIGHTS PlaneTables* tables, LOCAL Real* bands) {
  const Real outside = deep_order == 0 ? tables->outside : 0;
  Real samples[BAND_ROWS + WINDOW];
  UNROLL for (i32 i = 0; i < BAND_ROWS + WINDOW; ++i) {
    samples[i] = sample_at(column, is_outside ? OUTSIDE : offsets[i], outside);
  }
  UNROLL for (i32 row = 0; row < BAND_ROWS; ++row) {
    UNROLL for (i32 d = 0; d < DERIVATIVES; ++d) {
      if (order_of(d, DEEP) != deep_order) continue;
      bands[(d * BAND_ROWS + row) * GROUP_SIZE] =
          filtered(&tables->down, order_of(d, DOWN), deep_order > 0, samples + row);
    }
  }
}

// The results for one pack of a row. `window` is where its samples start in the first derivative's band.
FUNCTION void filter_across(const LOCAL Pack* window, const WEIGHTS PlaneTables* tables, RealPack* results) {
  Real derivatives[REALS_PER_PACK][DERIVATIVES];
  UNROLL for (i32 d = 0; d < DERIVATIVES; ++d) {
    Real samples[REALS_PER_PACK + WINDOW];
    UNROLL for (i32 pack = 0; pack <= WINDOW / REALS_PER_PACK; ++pack) {
      RealPack loaded;
      loaded.pack = window[d * BAND_ROWS * ROW_PACKS + pack];
      UNROLL for (i32 i = 0; i < REALS_PER_PACK; ++i) samples[pack * REALS_PER_PACK + i] = loaded.item[i];
    }
    const i32 order = order_of(d, ACROSS);
    UNROLL for (i32 i = 0; i < REALS_PER_PACK; ++i) {
      derivatives[i][d] = filtered(&tables->across, order, order == 0, samples + i);
    }
  }
  UNROLL for (i32 i = 0; i < REALS_PER_PACK; ++i) {
    Real values[3];
    combine(FEATURE, RANK, derivatives[i], values);
    UNROLL for (i32 k = 0; k < RESULTS; ++k) results[k].item[i] = values[k];
  }
}

FUNCTION void store_results(const RealPack* results, i32 count, const PlaneGeometry* geometry,
                            GLOBAL Real* out) {
  UNROLL for (i32 k = 0; k < RESULTS; ++k, out += geometry->result_stride) {
    if (geometry->stores_packs) {
      store_pack(out, results[k].pack);
    } else {
      UNROLL for (i32 i = 0; i < REALS_PER_PACK; ++i) {
        if (i < count) out[i * (i32)geometry->across_stride] = results[k].item[i];
      }
    }
  }
}

KERNEL void features_plane(i64 first_tile, IN(source), OUT(target), INOUT(flag), PlaneGeometry geometry,
                           TABLES(PlaneTables)) {
  SHARED Pack bands[DERIVATIVES * BAND_ROWS * ROW_PACKS];
  SHARED i64 offsets[TILE_ROWS + WINDOW];
  OPEN(const Source, source);
  OPEN(Real, target);
  OPEN(u32, flag);
  OPEN_TABLES(PlaneTables);

  const Offsets tile = axis_offsets(&geometry.tiles, first_tile + group_id());
  const i64 tile_row = (u64)tile.of[TILE_IN_PLANE] / (u64)geometry.tiles_across;
  const i64 top = tile_row * TILE_ROWS;
  const i64 left = (tile.of[TILE_IN_PLANE] - tile_row * geometry.tiles_across) * TILE_WIDTH;
  const i32 rows = (i32)min(geometry.down.length - top, (i64)TILE_ROWS);
  const i32 width = (i32)min(geometry.across.length - left, (i64)TILE_WIDTH);
  find_offsets(&geometry.down, top - RADIUS, TILE_ROWS + WINDOW, geometry.down_stride, offsets);

  // This work-item's column on the way down, and its pack on the way across.
  const bool has_column = local_id() < width + WINDOW + REALS_PER_PACK;
  const i64 column_offset = offset_of(&geometry.across, left - RADIUS + local_id(), geometry.across_stride);
  const bool is_outside = HAS_CONSTANT_BORDER && column_offset == OUTSIDE;
  const GLOBAL u8* column = (const GLOBAL u8*)(source + tile.of[SOURCE_PLANE]) + column_offset;
  const i32 x = local_id() % ROW_PACKS * REALS_PER_PACK;
  GLOBAL Real* out = target + (geometry.target_start + tile.of[TARGET_PLANE] + top * geometry.down_stride +
                               (left + x) * geometry.across_stride);

  Real spoilt = 0;
  NO_UNROLL for (i32 band = 0; band < rows; band += BAND_ROWS) {
    UNROLL for (i32 order = 0; order < (RANK == 3 ? ORDERS : 1); ++order) {
      if (!has_column || !uses_order(FEATURE, order)) continue;
      filter_down(column + order_index(FEATURE, order) * geometry.order_stride * (i64)sizeof(Source),
                  is_outside, offsets + band, order, tables, (LOCAL Real*)bands + local_id());
    }
    sync_group();

    NO_UNROLL for (i32 turn = 0; turn < BAND_ROWS; turn += REALS_PER_PACK) {
      const i32 row = band + turn + local_id() / ROW_PACKS;
      if (x >= width || row >= rows) break;
      RealPack results[3];
      filter_across(bands + turn * ROW_PACKS + local_id(), tables, results);
      UNROLL for (i32 i = 0; i < REALS_PER_PACK; ++i) spoilt += 0 * results[0].item[i];
      store_results(results, width - x, &geometry, out + row * geometry.down_stride);
    }
    sync_group();
  }
  if (geometry.checks_results && spoilt != 0) atomic_or32(flag, 1u);
}
