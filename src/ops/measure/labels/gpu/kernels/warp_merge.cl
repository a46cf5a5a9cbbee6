// One label's statistics within a tile: how a warp merges them, and how they get into the accumulator.

#define NO_POSITION (~(u64)0)
#define MOST_AXES 8

typedef struct StatsGeometry StatsGeometry;

// Only what is wanted is computed. Coordinates count from the tile's origin.
typedef struct {
  Key key;
  u32 count;
  u32 valid;
  // Sums of (value - shift) and its square, which lose nothing to a large mean.
  f64 shift;
  f64 first;
  f64 second;
  u64 wrapped;
  OrderedBits least;
  OrderedBits greatest;
  u64 least_at;
  u64 greatest_at;
  u64 nan_at;
  u32 coordinate_sum[SUBTILE_AXES];
  u32 start[SUBTILE_AXES];
  u32 last[SUBTILE_AXES];
  f64 moment[SUBTILE_AXES];
} TileStats;

// These are never assigned whole: NVIDIA's OpenCL compiler would keep them in memory to copy them.
FUNCTION void clear_stats(TileStats* stats, Key key) {
  stats->key = key;
  stats->count = stats->valid = 0;
  stats->shift = stats->first = stats->second = 0;
  stats->wrapped = 0;
  stats->least = ~(OrderedBits)0;
  stats->greatest = 0;
  stats->least_at = stats->greatest_at = stats->nan_at = NO_POSITION;
  UNROLL for (i32 axis = 0; axis < SUBTILE_AXES; ++axis) {
    stats->coordinate_sum[axis] = stats->last[axis] = 0;
    stats->start[axis] = ~0u;
    stats->moment[axis] = 0;
  }
}

FUNCTION void merge_stats(TileStats* mine, const TileStats* theirs) {
  if (mine->valid == 0) mine->shift = theirs->shift;
  const f64 step = WANTS_SQUARES ? theirs->shift - mine->shift : 0;
  const f64 first = WANTS_SQUARES ? fma((f64)theirs->valid, step, theirs->first) : theirs->first;
  mine->first += first;
  mine->second += fma(step, theirs->first + first, theirs->second);
  mine->wrapped += theirs->wrapped;
  mine->count += theirs->count;
  mine->valid += theirs->valid;

  if (theirs->least < mine->least) mine->least_at = NO_POSITION;
  if (theirs->least <= mine->least) mine->least_at = min(mine->least_at, theirs->least_at);
  if (theirs->greatest > mine->greatest) mine->greatest_at = NO_POSITION;
  if (theirs->greatest >= mine->greatest) mine->greatest_at = min(mine->greatest_at, theirs->greatest_at);
  mine->nan_at = min(mine->nan_at, theirs->nan_at);
  mine->least = min(mine->least, theirs->least);
  mine->greatest = max(mine->greatest, theirs->greatest);

  UNROLL for (i32 axis = 0; axis < SUBTILE_AXES; ++axis) {
    mine->coordinate_sum[axis] += theirs->coordinate_sum[axis];
    mine->start[axis] = min(mine->start[axis], theirs->start[axis]);
    mine->last[axis] = max(mine->last[axis], theirs->last[axis]);
    mine->moment[axis] += theirs->moment[axis];
  }
}

// Where a tile's statistics go.
typedef struct {
  GLOBAL u64* accumulator;
  const AccumulatorFormat* format;
  IdTable id_table;
  // Whether the table is still being filled. The accumulator then has a row for each of its slots.
  bool inserts_keys;
  i64 plane;
  // The tile's first coordinate on every axis.
  const LOCAL i64* origin;
  const GLOBAL T* plane_values;
  const AxisTable* by_position;
} Destination;

// count × shift + first, and count × shift² + 2 × shift × first + second. Products are split into a rounded
// part and its error, because the variance will be what is left when most of these bits cancel.
FUNCTION void accumulate_sums(Record cell, const AccumulatorFormat* format, const TileStats* stats) {
  const f64 base = stats->valid * stats->shift;
  const f64 base_error = fma((f64)stats->valid, stats->shift, -base);
  const f64 square = base * stats->shift;
  const f64 cross = 2 * stats->shift * stats->first;
  const f64 errors = fma(base, stats->shift, -square) + base_error * stats->shift +
                     fma(2 * stats->shift, stats->first, -cross);
  // A loop, since every copy of add_exactly adds much to the time that the kernel takes to compile.
  NO_UNROLL for (i32 term = 0; term < (WANTS_SQUARES ? 3 : 1); ++term) {
    add_exactly(cell, format->sum, term == 0 ? stats->first : term == 1 ? base : base_error);
    if (WANTS_SQUARES)
      add_exactly(cell, format->squares, term == 0 ? stats->second + errors : term == 1 ? square : cross);
  }
}

// `score` is the ordered bits of a value, or their complement for a minimum. A value and its position do not
// fit one atomic, so the position alone is swapped in, once it has beaten the value at the position held. A
// swap only fails when another has improved on that.
FUNCTION void accumulate_extreme(const Destination* destination, Record cell, i32 which, u64 score,
                                 u64 position) {
  GLOBAL u64* const best = word_of(cell, destination->format->extremes + which);
  const u64 seen = stale_peek64(best);
  if (WANTS_POSITIONS ? seen > score : seen >= score) return;
  const bool is_beaten = atomic_max64(best, score) > score;
  if (!WANTS_POSITIONS || is_beaten) return;
  GLOBAL u64* const word = word_of(cell, destination->format->positions + which);
  u64 expected = 0;
  for (u64 held; (held = atomic_cas64(word, expected, ~position)) != expected; expected = held) {
    const i64 offset = axis_offsets(destination->by_position, ~held).of[VALUES];
    const u64 bits = ordered_bits(number_in(destination->plane_values[offset]));
    const u64 other_score = which == 0 ? ~bits : bits;
    if (other_score > score || (other_score == score && ~held < position)) return;
  }
}

// An element of a per-axis array of TileStats, chosen without indexing, which would move the struct to
// memory.
#define on_axis(array, axis) (axis == 0 ? array[0] : axis == 1 ? array[1] : axis == 2 ? array[2] : 0)

FUNCTION void accumulate_coordinates(const Destination* destination, u32 row, Record cell,
                                     const TileStats* stats) {
  const AccumulatorFormat* const format = destination->format;
  const f64 mass = stats->valid * stats->shift + stats->first;
  NO_UNROLL for (i32 axis = 0; axis < format->rank; ++axis) {
    const i64 origin = destination->origin[axis];
    if (WANTS_MOMENTS)
      add_exactly(cell, moment_field(format, axis), mass * origin + on_axis(stats->moment, axis));
    if (WANTS_COORDINATES && destination->plane == 0) {
      const Record axis_record = axis_record_of(destination->accumulator, format, row, axis);
      add_exactly(axis_record, format->coordinate_sum,
                  (f64)(stats->count * origin + on_axis(stats->coordinate_sum, axis)));
      atomic_max64(word_of(axis_record, format->bounds), ~(u64)(origin + on_axis(stats->start, axis)));
      atomic_max64(word_of(axis_record, format->bounds + 1), (u64)(origin + on_axis(stats->last, axis) + 1));
    }
  }
}

FUNCTION void accumulate(const Destination* destination, const TileStats* stats) {
  const AccumulatorFormat* const format = destination->format;
  const IdTable table = destination->id_table;
  const u32 row =
      destination->inserts_keys ? insert(table.entries, table.bits, stats->key) : row_of(table, stats->key);
  if (row == NO_ROOM) return;
  const Record cell = cell_of(destination->accumulator, format, row, destination->plane);
  atomic_add64(word_of(cell, format->count), (u64)stats->count);
  if (IS_FLOAT && stats->valid < stats->count) {
    atomic_add64(word_of(cell, format->missing), (u64)(stats->count - stats->valid));
    if (WANTS_POSITIONS) atomic_max64(word_of(cell, format->positions + 2), ~stats->nan_at);
  }
  if (WANTS_SUM) accumulate_sums(cell, format, stats);
  if (WANTS_SUM && !IS_FLOAT) {
    // Narrower integers have been added exactly.
    const u64 wrapped =
        PROMOTED_BITS == 64 ? stats->wrapped : (u64)(i64)(stats->valid * stats->shift + stats->first);
    atomic_add64(word_of(cell, format->wrapped), wrapped);
  }
  if (WANTS_EXTREMES && stats->valid > 0) {
    accumulate_extreme(destination, cell, 0, ~(u64)stats->least, stats->least_at);
    accumulate_extreme(destination, cell, 1, stats->greatest, stats->greatest_at);
  }
  if (WANTS_COORDINATES || WANTS_MOMENTS) accumulate_coordinates(destination, row, cell, stats);
}
