// One label's statistics within a tile: how lanes merge them, and how they get into the accumulator.
//
// The accumulator's format says what is wanted. Positions, moments and products take many registers, so they
// are compiled only if WANTS_EXTRAS.

#define NO_POSITION (~(u64)0)
#define TILE_PAIRS (TILE_AXES * (TILE_AXES + 1) / 2)

#define wants_sum(format) (HAS_VALUES && ((format)->sum.word != NO_WORD || (format)->wrapped != NO_WORD))
#define wants_squares(format) (HAS_VALUES && (format)->squares.word != NO_WORD)
#define wants_extremes(format) (HAS_VALUES && (format)->extremes != NO_WORD)
#define wants_coordinates(format) ((format)->coordinates != NO_WORD)
#define wants_positions(format) (WANTS_EXTRAS && HAS_VALUES && (format)->positions != NO_WORD)
#define wants_moments(format) (WANTS_EXTRAS && HAS_VALUES && (format)->moments.word != NO_WORD)
#define wants_products(format) (WANTS_EXTRAS && (format)->products != NO_WORD)

// Integers of up to 16 bits are added as they are. Others are added in float64, less a shift that is one of
// them, so that their squares lose nothing to a large mean.
#if IS_NARROW
typedef i32 Sum;
typedef i64 Squares;
#else
typedef f64 Sum;
typedef f64 Squares;
#endif

// Coordinates count from the tile's origin.
typedef struct {
  Key key;
  u32 count;
  u32 valid;
  Sum shift;
  Sum first;
  Squares second;
  u64 wrapped;
  OrderedBits least;
  OrderedBits greatest;
  u32 coordinate_sum[TILE_AXES];
  u32 start[TILE_AXES];
  u32 last[TILE_AXES];
#if WANTS_EXTRAS
  u64 least_at;
  u64 greatest_at;
  u64 nan_at;
  f64 moment[TILE_AXES];
  u64 product[TILE_PAIRS];
#endif
} TileStats;

#define FOR_EACH_PAIR UNROLL for (i32 pair = 0; pair < TILE_PAIRS; ++pair)

// On NVIDIA these are never assigned whole: its OpenCL compiler would keep them in memory to copy them.
FUNCTION void clear_stats(TileStats* stats, Key key) {
  stats->key = key;
  stats->count = stats->valid = 0;
  stats->shift = stats->first = 0;
  stats->second = 0;
  stats->wrapped = 0;
  stats->least = ~(OrderedBits)0;
  stats->greatest = 0;
  FOR_EACH_AXIS {
    stats->coordinate_sum[axis] = stats->last[axis] = 0;
    stats->start[axis] = ~0u;
  }
#if WANTS_EXTRAS
  stats->least_at = stats->greatest_at = stats->nan_at = NO_POSITION;
  FOR_EACH_AXIS stats->moment[axis] = 0;
  FOR_EACH_PAIR stats->product[pair] = 0;
#endif
}

FUNCTION void merge_stats(TileStats* mine, const TileStats* theirs) {
#if WANTS_EXTRAS
  if (theirs->least < mine->least) mine->least_at = NO_POSITION;
  if (theirs->least <= mine->least) mine->least_at = min(mine->least_at, theirs->least_at);
  if (theirs->greatest > mine->greatest) mine->greatest_at = NO_POSITION;
  if (theirs->greatest >= mine->greatest) mine->greatest_at = min(mine->greatest_at, theirs->greatest_at);
  mine->nan_at = min(mine->nan_at, theirs->nan_at);
  FOR_EACH_AXIS mine->moment[axis] += theirs->moment[axis];
  FOR_EACH_PAIR mine->product[pair] += theirs->product[pair];
#endif
#if IS_NARROW
  mine->first += theirs->first;
  mine->second += theirs->second;
#else
  if (mine->valid == 0) mine->shift = theirs->shift;
  const f64 step = theirs->shift - mine->shift;
  const f64 first = fma((f64)theirs->valid, step, theirs->first);
  mine->first += first;
  mine->second += fma(step, theirs->first + first, theirs->second);
  mine->wrapped += theirs->wrapped;
#endif
  mine->count += theirs->count;
  mine->valid += theirs->valid;
  mine->least = min(mine->least, theirs->least);
  mine->greatest = max(mine->greatest, theirs->greatest);
  FOR_EACH_AXIS {
    mine->coordinate_sum[axis] += theirs->coordinate_sum[axis];
    mine->start[axis] = min(mine->start[axis], theirs->start[axis]);
    mine->last[axis] = max(mine->last[axis], theirs->last[axis]);
  }
}

// merge_lanes gives every lane the statistics of all, which are of one subtile and have one shift.
#if NVIDIA_ARCH

#define LANE_STATS_SCRATCH LOCAL TileStats* const lane_stats = 0

#if PROMOTED_BITS == 64
#define warp_min_ordered warp_min_u64
#else
#define warp_min_ordered warp_min_u32
#endif

// For terms below 2^48. Two sums of 32 bits are quicker than one of 64.
FUNCTION u64 warp_sum_in_halves(u64 term, Scratch scratch) {
  return ((u64)warp_sum_u32((u32)(term >> 24), scratch) << 24) + warp_sum_u32((u32)term & 0xffffff, scratch);
}

FUNCTION void merge_lanes(TileStats* stats, const AccumulatorFormat* format, LOCAL TileStats* lane_stats,
                          Scratch scratch) {
  const u32 counts = warp_sum_u32(stats->count << 16 | stats->valid, scratch);
  stats->count = counts >> 16;
  stats->valid = counts & 0xffff;
#if IS_NARROW
  if (wants_sum(format)) stats->first = (i32)warp_sum_u32((u32)stats->first, scratch);
  if (wants_squares(format)) stats->second = warp_sum_in_halves(stats->second, scratch);
#else
  if (wants_sum(format)) stats->first = warp_sum_f64(stats->first, scratch);
  if (wants_squares(format)) stats->second = warp_sum_f64(stats->second, scratch);
  if (IS_WIDE_INTEGER) stats->wrapped = warp_sum_u64(stats->wrapped, scratch);
#endif
  if (wants_extremes(format)) {
    const OrderedBits least = warp_min_ordered(stats->least, scratch);
    const OrderedBits greatest = ~warp_min_ordered(~stats->greatest, scratch);
#if WANTS_EXTRAS
    if (wants_positions(format)) {
      stats->least_at = warp_min_u64(stats->least == least ? stats->least_at : NO_POSITION, scratch);
      stats->greatest_at =
          warp_min_u64(stats->greatest == greatest ? stats->greatest_at : NO_POSITION, scratch);
      if (IS_FLOAT) stats->nan_at = warp_min_u64(stats->nan_at, scratch);
    }
#endif
    stats->least = least;
    stats->greatest = greatest;
  }
  if (wants_coordinates(format)) {
    FOR_EACH_AXIS {
      stats->coordinate_sum[axis] = warp_sum_u32(stats->coordinate_sum[axis], scratch);
      stats->start[axis] = warp_min_u32(stats->start[axis], scratch);
      stats->last[axis] = ~warp_min_u32(~stats->last[axis], scratch);
    }
  }
#if WANTS_EXTRAS
  if (wants_moments(format)) {
    FOR_EACH_AXIS stats->moment[axis] = warp_sum_f64(stats->moment[axis], scratch);
  }
  if (wants_products(format)) {
    FOR_EACH_PAIR stats->product[pair] = warp_sum_in_halves(stats->product[pair], scratch);
  }
#endif
}

#else

#define LANE_STATS_SCRATCH SHARED TileStats lane_stats[WARP_SIZE]

// A reduction for each member would take two barriers, and barriers are what is slow to compile.
FUNCTION void merge_lanes(TileStats* stats, const AccumulatorFormat* format, LOCAL TileStats* lane_stats,
                          Scratch scratch) {
  lane_stats[lane_id()] = *stats;
  sync_group();
  if (lane_id() == 0) {
    NO_UNROLL for (i32 lane = 1; lane < WARP_SIZE; ++lane) {
      if (lane_stats[lane].count == 0) continue;
      const TileStats theirs = lane_stats[lane];
      merge_stats(stats, &theirs);
    }
    lane_stats[0] = *stats;
  }
  sync_group();
  *stats = lane_stats[0];
}

#endif

// Where a tile's statistics go.
typedef struct {
  GLOBAL u64* accumulator;
  const AccumulatorFormat* format;
  const TileGeometry* geometry;
  IdTable id_table;
  // Whether the table is still being filled. The accumulator then has a row for each of its slots.
  bool inserts_keys;
  i64 plane;
  // The tile's first coordinate on every axis.
  const LOCAL i64* origin;
  const GLOBAL T* plane_values;
} Destination;

// count × shift + first, and count × shift² + 2 × shift × first + second. Products are split into a rounded
// part and its error, because the variance will be what is left when most of these bits cancel.
FUNCTION void accumulate_sums(Record cell, const AccumulatorFormat* format, const TileStats* stats) {
  const f64 shift = IS_NARROW ? 0 : (f64)stats->shift;
  const f64 first = (f64)stats->first;
  const f64 base = stats->valid * shift;
  const f64 base_error = fma((f64)stats->valid, shift, -base);
  const f64 square = base * shift;
  const f64 cross = 2 * shift * first;
  const f64 errors = fma(base, shift, -square) + base_error * shift + fma(2 * shift, first, -cross);
  // A loop, since every copy of add_exactly adds much to the time that the kernel takes to compile.
  NO_UNROLL for (i32 term = 0; term < (shift == 0 ? 1 : 3); ++term) {
    if (format->sum.word != NO_WORD)
      add_exactly(cell, format->sum, term == 0 ? first : term == 1 ? base : base_error);
    if (wants_squares(format))
      add_exactly(cell, format->squares,
                  term == 0   ? (f64)stats->second + errors
                  : term == 1 ? square
                              : cross);
  }
  // Float64 has added integers of up to 32 bits exactly.
  if (!IS_FLOAT)
    atomic_add64(word_of(cell, format->wrapped), IS_WIDE_INTEGER ? stats->wrapped : (u64)(i64)(base + first));
}

// Of the tile's axis, in the labels.
#define label_axis_of(destination, axis) ((i32)((destination)->geometry->label_axes >> 4 * (axis)) & 15)

// An element of an array of TileStats, chosen without indexing, which would move the struct to memory.
#define on_axis(array, axis) (axis == 0 ? array[0] : axis == 1 ? array[1] : axis == 2 ? array[2] : 0)

#if WANTS_EXTRAS

// `score` is the ordered bits of a value, or their complement for a minimum. A value and its position do not
// fit one atomic, so the position alone is swapped in, once it has beaten the value at the position held. A
// swap only fails when another has improved on that.
FUNCTION void accumulate_positions(const Destination* destination, Record cell, const TileStats* stats) {
  const AccumulatorFormat* const format = destination->format;
  if (IS_FLOAT && stats->valid < stats->count)
    atomic_max64(word_of(cell, format->positions + 2), ~stats->nan_at);
  NO_UNROLL for (i32 which = 0; stats->valid > 0 && which < 2; ++which) {
    const u64 score = which == 0 ? ~(u64)stats->least : stats->greatest;
    const u64 position = which == 0 ? stats->least_at : stats->greatest_at;
    if (atomic_peek64(word_of(cell, format->extremes + which)) > score) continue;
    GLOBAL u64* const word = word_of(cell, format->positions + which);
    u64 expected = 0;
    for (u64 held; (held = atomic_cas64(word, expected, ~position)) != expected; expected = held) {
      const i64 offset = axis_offsets(&destination->geometry->by_position, ~held).of[VALUES];
      const u64 bits = ordered_bits(number_in(destination->plane_values[offset]));
      const u64 other_score = which == 0 ? ~bits : bits;
      if (other_score > score || (other_score == score && ~held < position)) break;
    }
  }
}

FUNCTION void accumulate_moments(const Destination* destination, Record cell, const TileStats* stats) {
  const f64 mass = stats->valid * (f64)stats->shift + stats->first;
  NO_UNROLL for (i32 axis = 0; axis < destination->format->rank; ++axis) {
    add_exactly(cell, moment_field(destination->format, label_axis_of(destination, axis)),
                mass * destination->origin[axis] + on_axis(stats->moment, axis));
  }
}

// `sum_b` is that of the whole coordinates on axis b.
FUNCTION void accumulate_products(const Destination* destination, GLOBAL u64* products,
                                  const TileStats* stats, i32 b, i64 sum_b) {
  NO_UNROLL for (i32 a = 0; a <= b; ++a) {
    u64 within = 0;
    FOR_EACH_PAIR within = pair == pair_of(a, b) ? stats->product[pair] : within;
    const struct Wide moved =
        wide_sum(wide_product(widened(sum_b), destination->origin[a]),
                 wide_product(widened(on_axis(stats->coordinate_sum, a)), destination->origin[b]));
    const i32 one = label_axis_of(destination, a);
    const i32 other = label_axis_of(destination, b);
    add_wide(products + 2 * pair_of(min(one, other), max(one, other)), wide_sum(moved, widened(within)),
             destination->format->may_carry);
  }
}

#endif

FUNCTION void accumulate_coordinates(const Destination* destination, u32 row, const TileStats* stats) {
  const AccumulatorFormat* const format = destination->format;
  GLOBAL u64* const record = row_record_of(destination->accumulator, format, row);
  NO_UNROLL for (i32 axis = 0; axis < format->rank; ++axis) {
    const i64 origin = destination->origin[axis];
    const i64 sum = stats->count * origin + on_axis(stats->coordinate_sum, axis);
    GLOBAL u64* const words = record + format->coordinates + label_axis_of(destination, axis) * AXIS_WORDS;
    raise_both(words + AXIS_START, ~(u64)(origin + on_axis(stats->start, axis)), words + AXIS_STOP,
               (u64)(origin + on_axis(stats->last, axis) + 1));
    add_wide(words + AXIS_SUM, widened(sum), format->may_carry);
#if WANTS_EXTRAS
    if (wants_products(format)) accumulate_products(destination, record + format->products, stats, axis, sum);
#endif
  }
}

FUNCTION void accumulate(const Destination* destination, const TileStats* stats) {
  const AccumulatorFormat* const format = destination->format;
  const IdTable table = destination->id_table;
  const u32 row =
      destination->inserts_keys ? insert(table.entries, table.bits, stats->key) : row_of(table, stats->key);
  if (row == NO_ROOM) return;
  const Record cell = cell_of(destination->accumulator, format, row, destination->plane);
  if (wants_extremes(format) && stats->valid > 0) {
    raise_both(word_of(cell, format->extremes), ~(u64)stats->least, word_of(cell, format->extremes + 1),
               stats->greatest);
  }
  atomic_add64(word_of(cell, format->count), (u64)stats->count);
  if (IS_FLOAT && stats->valid < stats->count)
    atomic_add64(word_of(cell, format->missing), (u64)(stats->count - stats->valid));
  if (wants_sum(format)) accumulate_sums(cell, format, stats);
  if (wants_coordinates(format) && destination->plane == 0) accumulate_coordinates(destination, row, stats);
#if WANTS_EXTRAS
  if (wants_positions(format)) accumulate_positions(destination, cell, stats);
  if (wants_moments(format)) accumulate_moments(destination, cell, stats);
#endif
}
