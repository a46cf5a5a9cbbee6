// A direct filter of a run of samples, in one work-item's registers.
//
// A NARROW program has unrolled code for a few radii. The other takes any multiple of STEPS_PER_TURN / 2.

// A column in device memory, and the rows to read from it.
typedef struct {
  const GLOBAL u8* array;
  i64 offset;
  Index stride;
  const LOCAL Index* rows;
  Real outside;
} Column;

enum { LOCAL_ROW, SOURCE_COLUMN, REAL_COLUMN };

// Its kind is a constant wherever it is used.
typedef struct {
  i32 kind;
  const LOCAL Real* row;
  Column column;
} Line;

FUNCTION Real sample_at(const Line* line, i32 index) {
  if (line->kind == LOCAL_ROW) return line->row[index * CHANNELS];
  const Column* column = &line->column;
  const Index row = column->rows[index];
  if (HAS_CONSTANT_BORDER && row == OUTSIDE) return column->outside;
  return line->kind == SOURCE_COLUMN
             ? to_real(*STRIDED(Source, (const GLOBAL Source*)column->array + column->offset, row,
                                column->stride))
             : *STRIDED(Real, (const GLOBAL Real*)column->array + column->offset, row, column->stride);
}

#if NARROW

// The radii are those of gpu/fir.cpp.
#define WITH_CONSTANT_RADIUS(filter, BODY)     \
  if (filter->radius == 4) {                   \
    BODY(4)                                    \
  } else if (filter->radius == 6) {            \
    BODY(6)                                    \
  } else if (filter->radius == 9 || !PACKED) { \
    BODY(9)                                    \
  } else {                                     \
    BODY(12)                                   \
  }

#define FILTER_NARROW(radius, count, spacing, samples, results)                                            \
  FILTER_SAMPLES(filter->steps + FIRST_NARROW_STEP(radius), filter->gain, radius, count, spacing, samples, \
                 results)

#define FILTER_RUN(radius)                                       \
  Real samples[RUN + 2 * radius];                                \
  FOR_EACH(i, RUN + 2 * radius) samples[i] = sample_at(line, i); \
  FILTER_NARROW(radius, RUN, 1, samples, results)

FUNCTION void filter_run(const Line* line, const TABLE SmallFilter* filter, Real* results) {
  WITH_CONSTANT_RADIUS(filter, FILTER_RUN);
}

#define ROW_PACKS (GROUP_SIZE / REALS_PER_PACK)
#define WINDOW_PACKS(radius) ((2 * radius * CHANNELS + 2 * REALS_PER_PACK - 1) / REALS_PER_PACK)

// Adds the squares to `energy`, and returns the place of the work-item's next pack.
FUNCTION GLOBAL Real* write_pack(RealPack results, GLOBAL Real* out, Index stride, Real* energy) {
  store_pack(out, results.pack);
  FOR_EACH(i, REALS_PER_PACK) { *energy += results.item[i] * results.item[i]; }
  STEP(Real, out, REALS_PER_PACK * stride);
  return out;
}

#define FILTER_PACKS(radius)                                                             \
  NO_UNROLL for (i32 row = 0; row < rows; row += REALS_PER_PACK, window += GROUP_SIZE) { \
    Real samples[WINDOW_PACKS(radius) * REALS_PER_PACK];                                 \
    FOR_EACH(pack, WINDOW_PACKS(radius)) {                                               \
      RealPack loaded;                                                                   \
      loaded.pack = window[pack];                                                        \
      FOR_EACH(i, REALS_PER_PACK) samples[pack * REALS_PER_PACK + i] = loaded.item[i];   \
    }                                                                                    \
    RealPack results;                                                                    \
    FILTER_NARROW(radius, REALS_PER_PACK, CHANNELS, samples, results.item)               \
    out = write_pack(results, out, stride, &energy);                                     \
  }

// Filters one pack of every few rows of a tile, and writes it. Returns the sum of the squares.
FUNCTION Real filter_packs(const LOCAL Pack* window, const TABLE SmallFilter* filter, i32 rows,
                           GLOBAL Real* out, Index stride) {
  Real energy = 0;
  if (filter->radius > 0) {
    WITH_CONSTANT_RADIUS(filter, FILTER_PACKS);
    return energy;
  }
  for (i32 row = 0; row < rows; row += REALS_PER_PACK, window += GROUP_SIZE) {
    RealPack results;
    results.pack = *window;
    out = write_pack(results, out, stride, &energy);
  }
  return energy;
}

#else

FUNCTION Line from_sample(Line line, i32 first) {
  line.row += first * CHANNELS;
  line.column.rows += first;
  return line;
}

// A window of steps slides along the line. Each turn reads the samples for the next.
FUNCTION void filter_run(const Line* line, const TABLE SmallFilter* filter, Real* results) {
  Real window[RUN + STEPS_PER_TURN];
  Real ahead[STEPS_PER_TURN];
  FOR_EACH(i, RUN) window[i] = sample_at(line, i);
  FOR_EACH(i, STEPS_PER_TURN) ahead[i] = sample_at(line, RUN + i);
  FOR_EACH(i, RUN - 1) window[i] = window[i + 1] - window[i];
  FOR_EACH(i, RUN) results[i] = 0;
  i32 first = 0;
  NO_UNROLL do {
    FOR_EACH(i, STEPS_PER_TURN) {
      window[RUN + i] = ahead[i];
      window[RUN + i - 1] = ahead[i] - window[RUN + i - 1];
    }
    const Line rest = from_sample(*line, first);
    FOR_EACH(i, STEPS_PER_TURN) ahead[i] = sample_at(&rest, RUN + STEPS_PER_TURN + i);
    FOR_EACH(k, STEPS_PER_TURN) FOR_EACH(i, RUN) results[i] += filter->steps[first + k] * window[i + k];
    FOR_EACH(i, RUN) window[i] = window[i + STEPS_PER_TURN];
    first += STEPS_PER_TURN;
  }
  while (first < 2 * filter->radius);
  const Line middle = from_sample(*line, filter->radius);
  FOR_EACH(i, RUN) results[i] += filter->gain * sample_at(&middle, i);
}

#endif

// A radius of 0 leaves the samples as they are.
FUNCTION void filter_column(Column column, i32 kind, const TABLE SmallFilter* filter, Real* results) {
  const Line line = {kind, 0, column};
  if (filter->radius > 0) {
    filter_run(&line, filter, results);
  } else {
    FOR_EACH(i, RUN) results[i] = sample_at(&line, i);
  }
}
