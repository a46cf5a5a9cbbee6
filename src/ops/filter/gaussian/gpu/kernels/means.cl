// Direct filters of a tile among gaps, with one read and one write. Each result is the weighted mean of the
// valid samples, as in gaps/. A tile without gaps is filtered once, one with some twice, and one that has
// nothing else not at all.
//
// The pass that IS_FIRST reads samples and any mask. Unless it IS_LAST, it hands on means, with the weight
// and the state of each. The samples and the results have any layout, and the other arrays are dense.

#define DOWN_RADIUS (FILTERS_DOWN * RADIUS)
#define ACROSS_RADIUS (FILTERS_ACROSS * RADIUS)
#define HEIGHT (RUN + 2 * DOWN_RADIUS)
#define PITCH (GROUP_SIZE + 1)
#define LAYER (RUN * PITCH)
#define ALL_ROWS (((u64)1 << HEIGHT) - 1)
#define RESULT_ROWS ((1u << RUN) - 1)

// Sets of rows are bits.
#define has_row(rows, row) (((rows) >> (row) & 1) != 0)
#define ADD_ROWS_WHERE(rows, condition) FOR_EACH(row, HEIGHT) rows |= (condition) ? (u64)1 << row : 0

// Reading

typedef struct {
  const GLOBAL Source* values;
  const GLOBAL Real* weights;
  const GLOBAL u8* states;
  Index stride, flat_stride;
  const LOCAL Index* rows;
  bool is_outside;
} Column;

// The column at `x`, from the one at the start of its plane.
FUNCTION Column column_at(Column column, const Fir2dGeometry* geometry, Index x) {
  const Index element = element_across(geometry, x, ACROSS_RADIUS);
  column.values += element * (Index)geometry->across_stride[0];
  column.weights += element * (Index)geometry->across_stride[2];
  column.states += element * (Index)geometry->across_stride[2];
  column.is_outside = element == OUTSIDE;
  return column;
}

FUNCTION bool is_outside(const Column* column, i32 row) {
  return HAS_CONSTANT_BORDER && (column->is_outside || column->rows[row] == OUTSIDE);
}

FUNCTION Real value_at(const Column* column, i32 row, const JoinOptions* how) {
  return is_outside(column, row)
             ? how->outside
             : to_real(*STRIDED(Source, column->values, column->rows[row], column->stride));
}

FUNCTION Real weight_at(const Column* column, i32 row, u64 valid, const TABLE MeansTables* tables) {
  if (IS_FIRST) return has_row(valid, row) ? 1 : 0;
  return is_outside(column, row) ? tables->outside_weight
                                 : *STRIDED(Real, column->weights, column->rows[row], column->flat_stride);
}

FUNCTION u32 state_at(const Column* column, i32 row, const TABLE MeansTables* tables) {
  return is_outside(column, row) ? tables->outside_state
                                 : *STRIDED(u8, column->states, column->rows[row], column->flat_stride);
}

typedef struct {
  u64 counted, valid, plus, minus;
  bool has_gaps;
} SortedRows;

FUNCTION SortedRows sorted_samples(const Column* column, const Real* samples, const TABLE MeansTables* tables,
                                   const JoinOptions* how) {
  SortedRows rows = {how->has_mask ? 0 : ALL_ROWS, 0, 0, 0, false};
  if (how->has_mask) ADD_ROWS_WHERE(rows.counted, state_at(column, row, tables) != 0);
  ADD_ROWS_WHERE(rows.valid, fabs(samples[row]) <= REAL_MAX);
  rows.valid &= rows.counted;
  rows.has_gaps = rows.valid != ALL_ROWS;
  rows.plus = OMITS ? rows.valid : rows.counted & ~rows.valid;
  if (OMITS || rows.plus == 0) return rows;

  // An infinity is a seed of one sign alone.
  rows.minus = rows.plus;
  Real largest = 0;
  FOR_EACH(row, HEIGHT) largest = fmax(largest, fabs(samples[row]));
  NO_UNROLL for (i32 row = 0; row < HEIGHT && largest > REAL_MAX; ++row) {
    const Real sample = value_at(column, row, how);
    if (sample < 0) rows.plus &= ~((u64)1 << row);
    if (sample > 0) rows.minus &= ~((u64)1 << row);
  }
  return rows;
}

FUNCTION SortedRows sorted_means(const Column* column, const TABLE MeansTables* tables) {
  SortedRows rows = {0, 0, 0, 0, false};
  FOR_EACH(row, HEIGHT) {
    rows.has_gaps |= weight_at(column, row, 0, tables) != 1;
    rows.has_gaps |= state_at(column, row, tables) != (COUNTS | OMITS * SEES_PLUS);
  }
  if (!rows.has_gaps) {
    const SortedRows all = {ALL_ROWS, ALL_ROWS, OMITS ? ALL_ROWS : 0, 0, false};
    return all;
  }
  ADD_ROWS_WHERE(rows.valid, weight_at(column, row, 0, tables) > 0);
  ADD_ROWS_WHERE(rows.counted, (state_at(column, row, tables) & COUNTS) != 0);
  ADD_ROWS_WHERE(rows.plus, (state_at(column, row, tables) & SEES_PLUS) != 0);
  if (!OMITS) ADD_ROWS_WHERE(rows.minus, (state_at(column, row, tables) & SEES_MINUS) != 0);
  return rows;
}

// Filtering

// The results replace the first samples.
FUNCTION void filter_run(const TABLE Real* weights,
                         Real* samples){FILTER_SAMPLES(weights, 1, RADIUS, RUN, 1, samples, samples)}

FUNCTION void filter_down(const TABLE MeansTables* tables, Real* samples, LOCAL Real* column) {
  if (FILTERS_DOWN) filter_run(tables->down, samples);
  FOR_EACH(row, RUN) column[row * PITCH] = samples[row];
}

// The results that have one of these rows within `reach`.
FUNCTION u32 results_near(u64 rows, i32 reach) {
  NO_UNROLL for (i32 span = 1; span <= 2 * reach; span *= 2) rows |= rows >> min(span, 2 * reach + 1 - span);
  return (u32)(rows >> (DOWN_RADIUS - reach)) & RESULT_ROWS;
}

typedef struct __attribute__((aligned(2 * REAL_BYTES))) {
  Real low, high;
} Range;

FUNCTION Range widened(Range range, Real low, Real high) {
  const Range both = {fmin(range.low, low), fmax(range.high, high)};
  return both;
}

typedef struct {
  /// The sums and the weights, and room for the last runs to read past the end.
  Real layers[2 * LAYER + RUN * CHANNELS];
  /// For each column: the range of the valid values; the rows whose values can stand for a flat ground; the
  /// results that see a plus, and then those that see a minus; and the results inside the mask.
  Range ranges[GROUP_SIZE];
  u64 grounds[GROUP_SIZE];
  u32 seen[GROUP_SIZE];
  u32 counted[GROUP_SIZE];
  u32 has_samples, has_gaps;
} TileMemory;

// Fills a work-item's column of the tile.
FUNCTION void filter_column(const Column* column, const TABLE MeansTables* tables, const JoinOptions* how,
                            LOCAL TileMemory* memory) {
  Real samples[RUN + 2 * RADIUS];
  FOR_EACH(row, HEIGHT) samples[row] = value_at(column, row, how);
  const SortedRows rows =
      IS_FIRST ? sorted_samples(column, samples, tables, how) : sorted_means(column, tables);
  memory->grounds[local_id()] = OMITS ? rows.plus : rows.valid;
  memory->counted[local_id()] = (u32)(rows.counted >> DOWN_RADIUS) & RESULT_ROWS;
  memory->seen[local_id()] = rows.has_gaps ? results_near(rows.plus, tables->down_reach) |
                                                 results_near(rows.minus, tables->down_reach) << RUN
                                           : OMITS * RESULT_ROWS;
  if (rows.has_gaps) memory->has_gaps = 1;
  if (rows.valid != 0) memory->has_samples = 1;

  // Filter the sums, at a scale at which no step overflows.
  LOCAL Real* const sums = memory->layers + local_id();
  Range range = {REAL_MAX, -REAL_MAX};
  if (rows.valid != 0) {
    if (rows.has_gaps) {
      FOR_EACH(row, HEIGHT) {
        if (has_row(rows.valid, row)) range = widened(range, samples[row], samples[row]);
        samples[row] =
            has_row(rows.valid, row) ? samples[row] * weight_at(column, row, rows.valid, tables) : 0;
      }
    }
    FOR_EACH(row, HEIGHT) samples[row] *= (Real)1 / MEANS_SCALE;
    filter_down(tables, samples, sums);
  } else {
    FOR_EACH(row, RUN) sums[row * PITCH] = 0;
  }

  // Without gaps, the results give the range as well as the samples would.
  if (!rows.has_gaps) {
    FOR_EACH(row, RUN) range = widened(range, samples[row], samples[row]);
    range.low *= MEANS_SCALE;
    range.high *= MEANS_SCALE;
  }
  memory->ranges[local_id()] = range;

  // Filter the weights.
  if (rows.has_gaps && rows.valid != 0) {
    FOR_EACH(row, HEIGHT) samples[row] = weight_at(column, row, rows.valid, tables);
    filter_down(tables, samples, sums + LAYER);
  } else {
    FOR_EACH(row, RUN) sums[LAYER + row * PITCH] = rows.has_gaps ? 0 : 1;
  }
}

// Joining

// A valid value in the window of a result that has one.
FUNCTION Real ground_near(const LOCAL TileMemory* memory, const Column* plane, const Fir2dGeometry* geometry,
                          const TABLE MeansTables* tables, Index x, i32 row, const JoinOptions* how) {
  const u64 window = (((u64)2 << 2 * tables->down_reach) - 1) << (row + DOWN_RADIUS - tables->down_reach);
  i32 right = (ACROSS_RADIUS - tables->across_reach) * CHANNELS;
  while ((memory->grounds[local_id() + right] & window) == 0) right += CHANNELS;
  const u64 rows = memory->grounds[local_id() + right] & window;
  const Column column = column_at(*plane, geometry, x + right);
  return value_at(&column, (u32)rows != 0 ? lowest_bit((u32)rows) : 32 + lowest_bit((u32)(rows >> 32)), how);
}

// `ground` is a valid value nearby: see `settled`.
FUNCTION Real mean_at(const LOCAL Real* sum, Real ground, const JoinOptions* how) {
#if REAL_BYTES == 4
  return settled(*sum * fast_reciprocal(sum[LAYER]) * MEANS_SCALE, sum[LAYER], ground, how);
#else
  return settled(*sum / sum[LAYER] * MEANS_SCALE, sum[LAYER], ground, how);
#endif
}

KERNEL void gaussian_means(i64 first_tile, IN(source), IN(source_weights), IN(source_states), OUT(target),
                           OUT(target_weights), OUT(target_states), JoinOptions how, Fir2dGeometry geometry,
                           TABLES(MeansTables, tables)) {
  SHARED TileMemory memory;
  SHARED __attribute__((aligned(PACK_BYTES))) Index rows[HEIGHT];
  OPEN(const Source, source);
  OPEN(const Real, source_weights);
  OPEN(const u8, source_states);
  OPEN(Target, target);
  OPEN(Real, target_weights);
  OPEN(u8, target_states);
  OPEN_TABLES(MeansTables, tables);

  // Find the column, and the rows to read.
  const Place place = place_in(&geometry, (Index)(first_tile + group_id()), local_id());
  if (local_id() < HEIGHT) rows[local_id()] = row_down(&geometry, place.top + local_id() - DOWN_RADIUS);
  if (local_id() == 0) memory.has_samples = memory.has_gaps = 0;
  sync_group();

  // Filter down.
  const Offsets start = plane_at(&geometry, place.plane);
  const Column plane = {source + start.of[0],
                        source_weights + start.of[2],
                        source_states + start.of[2],
                        (Index)geometry.down_stride[0],
                        (Index)geometry.down_stride[2],
                        rows,
                        false};
  const Column read = column_at(plane, &geometry, place.x);
  filter_column(&read, tables, &how, &memory);
  sync_group();

  // Filter across, where a layer is not flat.
  const bool has_gaps = memory.has_gaps != 0;
  const bool has_samples = memory.has_samples != 0;
  NO_UNROLL for (i32 layer = 0; layer < 2 * FILTERS_ACROSS; ++layer) {
    LOCAL Real* const run = memory.layers + layer * LAYER + local_id() % RUN * PITCH + start_of_run();
    const bool has_run = has_samples && (layer == 0 || has_gaps) && start_of_run() < geometry.tile_width;
    Real samples[RUN + 2 * RADIUS];
    if (has_run) {
      FOR_EACH(i, RUN + 2 * RADIUS) samples[i] = run[i * CHANNELS];
      filter_run(tables->across, samples);
    }
    sync_group();
    if (has_run) {
      FOR_EACH(i, RUN) run[i * CHANNELS] = samples[i];
    }
  }
  sync_group();

  // Find the seeds that the results see.
  const Destination to = destination_of(&geometry, place, local_id());
  if (to.rows <= 0) return;
  const i32 own = local_id() + ACROSS_RADIUS * CHANNELS;
  const u32 counted = memory.counted[own];
  const u32 grounds = (u32)(memory.grounds[own] >> DOWN_RADIUS) & RESULT_ROWS;
  u32 seen = memory.seen[own];
  if (has_gaps) {
    FOR_EACH(i, ACROSS_RADIUS) {
      if (i < tables->across_reach)
        seen |= memory.seen[own - (i + 1) * CHANNELS] | memory.seen[own + (i + 1) * CHANNELS];
    }
  }
  const u32 plus = seen & RESULT_ROWS;
  const u32 minus = seen >> RUN;

  // Take the means. A valid sample stands for its own ground.
  const LOCAL Real* const sums = memory.layers + local_id();
  Real means[RUN];
  FOR_EACH(row, RUN) means[row] = sums[row * PITCH] * MEANS_SCALE;
  if (has_gaps && (has_samples || grounds != 0)) {
    Range range = {REAL_MAX, -REAL_MAX};
    FOR_EACH(i, 2 * ACROSS_RADIUS + 1) {
      const Range one = memory.ranges[local_id() + i * CHANNELS];
      range = widened(range, one.low, one.high);
    }
    how.low = range.low;
    how.high = range.high;
    const Column column = column_at(plane, &geometry, place.x + ACROSS_RADIUS * CHANNELS);
    FOR_EACH(row, RUN) means[row] = value_at(&column, DOWN_RADIUS + row, &how);
    FOR_EACH(row, RUN)
    means[row] = mean_at(sums + row * PITCH, has_row(grounds, row) ? means[row] : how.low, &how);
  }
  if (IS_LAST && has_gaps) {
    const u32 spoilt = OMITS ? ~plus : plus | minus;
    FOR_EACH(row, RUN) means[row] = !has_row(counted, row) ? 0 : has_row(spoilt, row) ? NAN : means[row];
  }

  // Write.
  FOR_EACH(row, RUN) {
    if (row >= to.rows) continue;
    *STRIDED(Target, target + to.offset, row, geometry.down_stride[1]) = to_target(means[row]);
    if (IS_LAST) continue;
    *STRIDED(Real, target_weights + to.flat_index, row, geometry.down_stride[2]) = sums[LAYER + row * PITCH];
    *STRIDED(u8, target_states + to.flat_index, row, geometry.down_stride[2]) =
        (u8)(has_row(counted, row) * COUNTS | has_row(plus, row) * SEES_PLUS |
             has_row(minus, row) * SEES_MINUS);
  }

  // Mend the rarer results: gaps that are filled, and infinities.
  u32 rare = OMITS ? plus & ~grounds : IS_LAST ? plus ^ minus : 0;
  NO_UNROLL for (rare &= (IS_LAST ? counted : RESULT_ROWS) & ((1u << to.rows) - 1); rare != 0;
                 rare &= rare - 1) {
    const i32 row = lowest_bit(rare);
    *STRIDED(Target, target + to.offset, row, geometry.down_stride[1]) =
        to_target(OMITS ? mean_at(sums + row * PITCH,
                                  ground_near(&memory, &plane, &geometry, tables, place.x, row, &how), &how)
                        : spoiled(has_row(plus, row), has_row(minus, row), &how));
  }
}
