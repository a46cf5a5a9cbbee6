// Direct filters down and across a tile of a plane, with one read and one write. A work-item filters a run of
// a column, and after an exchange through local memory, a run of a row. With PACKED it takes packs of rows
// instead, and writes each as it goes.

// An odd pitch keeps work-items on neighbouring rows out of each other's banks.
#define PITCH (GROUP_SIZE + (PACKED ? 0 : 1))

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
  SHARED u32 zones;
  OPEN(const u8, source);
  OPEN(u8, target);
  OPEN(u32, flag);
  OPEN_TABLES(Fir2dTables, tables);

  // Find the column, and the rows to read. Any that no result needs repeat the last.
  const Index tile = (Index)(first_tile + group_id());
  const Place place = place_in(&geometry, tile, local_id());
  const i32 height = RUN + 2 * tables->down.radius;
  NO_UNROLL for (i32 i = local_id(); i < height + STEPS_PER_TURN; i += GROUP_SIZE) source_rows[i] =
      row_down(&geometry, place.top - tables->down.radius + min(i, height - 1));
  if (is_in_vain(geometry.may_give_up, flag, &zones)) return;

  // Filter down.
  LOCAL Real* const own = (LOCAL Real*)memory + local_id();
  const bool is_of_source = NARROW ? true : READS_SOURCE && geometry.reads_source;
  const Index element = element_across(&geometry, place.x, tables->across.radius);
  Real results[RUN];
  if (HAS_CONSTANT_BORDER && element == OUTSIDE) {
    NO_UNROLL for (i32 row = 0; row < RUN; ++row) own[row * PITCH] = tables->outside_across;
  } else {
    const i64 offset = plane_at(&geometry, place.plane).of[0] + element * (Index)geometry.across_stride[0];
    const Column column = {source, offset, (Index)geometry.down_stride[0], source_rows, tables->outside_down};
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
  // Filter across.
  const i32 start = start_of_run();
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
    // The flag's second word counts tiles.
    const bool gives_up = local_id() == 0 && atomic_add32(flag + 1, 1u) >= (u32)geometry.patience;
    flag_zones(gives_up ? ALL_ZONES : zones_of(to.flat_index, last, geometry.zone_shift), flag);
  }
}
