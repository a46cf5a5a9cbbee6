// Direct filters down and across a tile of a plane, with one read and one write. A work-item filters a run of
// a column, and after an exchange through local memory, a run of a row. With PACKED it takes packs of rows
// instead, and writes each as it goes.
//
// The rows of all the planes lie end to end, each with its halos, so that narrow planes fill tiles too.
// A long row with no filter down may be folded: the rows of its plane are then consecutive stretches of it.

// An odd pitch keeps work-items on neighbouring rows out of each other's banks.
#define PITCH (GROUP_SIZE + (PACKED ? 0 : 1))

// Where a work-item's column of a tile lies.
typedef struct {
  Index plane, top, x;
} Place;

// Tiles go across a stripe and then down it, so that the rows that they share are still in the cache.
FUNCTION Place place_in(const Fir2dGeometry* geometry, Index tile, i32 column) {
  const Index row_of_tiles = quotient(tile, geometry->tiles_per_stripe);
  const Index stripe = quotient(row_of_tiles, geometry->tiles_down);
  const Index tiles_left = tile + (stripe - row_of_tiles) * (Index)geometry->tiles_per_stripe.value;
  const Index columns_left = tiles_left * geometry->tile_width + column;
  const Index plane = quotient(columns_left, geometry->padded_row);
  const Place place = {plane, (row_of_tiles - stripe * (Index)geometry->tiles_down.value) * RUN,
                       columns_left - plane * (Index)geometry->padded_row.value};
  return place;
}

FUNCTION Offsets plane_at(const Fir2dGeometry* geometry, Index plane) {
  return offsets_at(&geometry->planes, min(plane, (Index)geometry->plane_count - 1));
}

// The pixel that an element of a padded row belongs to.
FUNCTION Index pixel_at(Index x, const TABLE Fir2dTables* tables) {
  return x / CHANNELS - tables->across.radius;
}

FUNCTION Index offset_across(const Fir2dGeometry* geometry, Index pixel, Index x) {
  return (extended(&geometry->across, pixel) * CHANNELS + x % CHANNELS) * (Index)geometry->across_stride[0];
}

// Where the results of a column of a tile go. It has no rows if it lies in a halo or past the last plane.
typedef struct {
  i64 offset, flat_index;
  i32 rows;
} Destination;

FUNCTION Destination destination_of(const Fir2dGeometry* geometry, Place place, i32 column) {
  const Offsets plane = plane_at(geometry, place.plane);
  const bool has_results = place.plane < (Index)geometry->plane_count && column < geometry->tile_width &&
                           place.x < (Index)geometry->row_length;
  const Index rows = (Index)geometry->rows - place.top - (place.x >= (Index)geometry->last_row_length);
  const Destination destination = {
      plane.of[1] + place.top * geometry->down_stride[1] + place.x * geometry->across_stride[1],
      plane.of[2] + place.top * geometry->down_stride[2] + place.x * geometry->across_stride[2],
      has_results ? (i32)min(rows, (Index)RUN) : 0};
  return destination;
}

// Returns the sum of the squares.
FUNCTION Real write_column(const LOCAL Real* column, i32 count, bool is_of_target, GLOBAL u8* target,
                           i64 offset, Index stride) {
  const i32 bytes = is_of_target ? sizeof(Target) : sizeof(Real);
  GLOBAL u8* const first = is_of_target ? (GLOBAL u8*)((GLOBAL Target*)target + offset)
                                        : (GLOBAL u8*)((GLOBAL Real*)target + offset);
  Real energy = 0;
  _Pragma("unroll 16") for (i32 row = 0; row < count; ++row) {
    const Real result = column[row * PITCH];
    write_real(first + (i64)row * (stride * bytes), is_of_target, result);
    energy += result * result;
  }
  return energy;
}

KERNEL void gaussian_fir_2d(i64 first_tile, IN(source), OUT(target), INOUT(flag), Fir2dGeometry geometry,
                            TABLES(Fir2dTables, tables)) {
  // The rows of the tile, and room for the last runs to read past the end.
  SHARED Pack memory[(RUN * PITCH + (RUN + STEPS_PER_TURN) * CHANNELS) / REALS_PER_PACK + 1];
  SHARED __attribute__((aligned(16))) Index source_rows[RUN + 2 * LARGEST_FIR_2D_RADIUS + STEPS_PER_TURN];
  OPEN(const u8, source);
  OPEN(u8, target);
  OPEN(u32, flag);
  OPEN_TABLES(Fir2dTables, tables);

  // Find the column, and the rows to read. Any that no result needs repeat the last.
  const Index tile = (Index)(first_tile + group_id());
  const Place place = place_in(&geometry, tile, local_id());
  const i32 height = RUN + 2 * tables->down.radius;
  NO_UNROLL for (i32 i = local_id(); i < height + STEPS_PER_TURN; i += GROUP_SIZE) {
    const Index y = place.top - tables->down.radius + min(i, height - 1);
    source_rows[i] = is_constant_at(&geometry.down, y) ? OUTSIDE : extended(&geometry.down, y);
  }
  sync_group();

  // Filter down.
  LOCAL Real* const own = (LOCAL Real*)memory + local_id();
  const bool is_of_source = NARROW ? true : READS_SOURCE && geometry.reads_source;
  const i64 plane = plane_at(&geometry, place.plane).of[0];
  Real results[RUN];
  const Index last_pixel =
      pixel_at(place.x + ((Index)geometry.rows - 1) * (Index)geometry.row_length, tables);
  if (MAY_BE_FOLDED && geometry.is_folded &&
      (pixel_at(place.x, tables) < 0 || last_pixel >= (Index)geometry.across.length)) {
    _Pragma("unroll 4") for (i32 row = 0; row < RUN; ++row) {
      const Index pixel = pixel_at(place.x + row * (Index)geometry.row_length, tables);
      const Real sample = read_real(
          element_at(source, is_of_source, plane + offset_across(&geometry, pixel, place.x)), is_of_source);
      own[row * PITCH] = is_constant_at(&geometry.across, pixel) ? tables->outside_down : sample;
    }
  } else if (HAS_CONSTANT_BORDER && is_constant_at(&geometry.across, pixel_at(place.x, tables))) {
    NO_UNROLL for (i32 row = 0; row < RUN; ++row) own[row * PITCH] = tables->outside_across;
  } else {
    const Index offset = offset_across(&geometry, pixel_at(place.x, tables), place.x);
    const Column column = {source, plane + offset, (Index)geometry.down_stride[0], source_rows,
                           tables->outside_down};
    // Each type has its own copy of the loop, which would otherwise run out of registers.
    if (is_of_source) {
      filter_column(column, SOURCE_COLUMN, &tables->down, results);
    } else {
      filter_column(column, REAL_COLUMN, &tables->down, results);
    }
    FOR_EACH(row, RUN) own[row * PITCH] = results[row];
  }
  sync_group();

#if PACKED
  // Filter across and write, a pack at a time.
  const i32 column = local_id() % ROW_PACKS * REALS_PER_PACK;
  const i32 first_row = local_id() / ROW_PACKS;
  const Place result = place_in(&geometry, tile, column);
  const Destination to = destination_of(&geometry, result, column);
  const Real energy = filter_packs(memory + local_id(), &tables->across, to.rows - first_row,
                                   (GLOBAL Real*)target + (to.offset + first_row * geometry.down_stride[1]),
                                   (Index)geometry.down_stride[1]);
#else
  // Filter across. A run is of one channel.
  const i32 run = local_id() / RUN;
  const i32 start = run / CHANNELS * CHANNELS * RUN + run % CHANNELS;
  LOCAL Real* const own_run = (LOCAL Real*)memory + local_id() % RUN * PITCH + start;
  const bool has_run = tables->across.radius > 0 && start < geometry.tile_width;
  if (has_run) {
    const Line row = {LOCAL_ROW, own_run, {source, 0, 0, source_rows, 0}};
    filter_run(&row, &tables->across, results);
  }
  sync_group();
  if (has_run) {
    FOR_EACH(i, RUN) own_run[i * CHANNELS] = results[i];
  }
  sync_group();

  // Write the column.
  const Destination to = destination_of(&geometry, place, local_id());
  const Index down = (Index)geometry.down_stride[1];
  const Real energy = (NARROW ? true : WRITES_TARGET && geometry.writes_target)
                          ? write_column(own, to.rows, true, target, to.offset, down)
                          : write_column(own, to.rows, false, target, to.offset, down);
#endif

  if (geometry.checks_samples && is_flagged(energy)) {
    const i64 last = to.flat_index + (to.rows - 1) * geometry.down_stride[2] +
                     (PACKED ? REALS_PER_PACK - 1 : 0) * geometry.across_stride[2];
    flag_zones(zones_of(to.flat_index, last, geometry.zone_shift), flag);
  }
}
