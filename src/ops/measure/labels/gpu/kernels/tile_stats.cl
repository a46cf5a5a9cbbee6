// One label's statistics within a tile, and how they get into the accumulator.
//
// The accumulator's format says what is wanted. What takes many registers is compiled only if
// WANTS_COORDINATES, WANTS_PRODUCTS or WANTS_MOMENTS.

#define TILE_PAIRS (TILE_AXES * (TILE_AXES + 1) / 2)
#define MOMENT_LIMBS (LIMBS + 1)

#define wants_sum(format) (HAS_VALUES && (format)->sum.word != NO_WORD)
#define wants_squares(format) (HAS_VALUES && (format)->squares.word != NO_WORD)
#define wants_extremes(format) (HAS_VALUES && (format)->extremes != NO_WORD)
// Those of floats also set the unit, and show infinities.
#define needs_extremes(format) (wants_extremes(format) || (IS_FLOAT && wants_sum(format)))

// The statistics of a subtile are 32-bit words, which merge as sums or as minima. So a long sum is in limbs,
// and a maximum is a complement. Coordinates count from the tile's origin.
enum {
  // The pixels, and 16 bits higher those with NaN.
  COUNTS,
  COORDINATE_SUMS,
  PRODUCTS = COORDINATE_SUMS + TILE_AXES,
  SUM = PRODUCTS + (WANTS_PRODUCTS ? TILE_PAIRS : 0),
  SQUARES = SUM + LIMBS,
  MOMENTS = SQUARES + 2 * LIMBS,
  SUM_WORDS = MOMENTS + (WANTS_MOMENTS ? TILE_AXES * MOMENT_LIMBS : 0),

  STARTS = SUM_WORDS,
  LASTS = STARTS + TILE_AXES,
  // The least and the greatest ordered_bits: their first 32 bits and their last, which may be the same.
  EXTREMES = LASTS + TILE_AXES,
  LOW_EXTREMES = EXTREMES + (PROMOTED_BITS == 64 ? 2 : 0),
  STATS_WORDS = LOW_EXTREMES + 2
};

// The same for a whole tile. On NVIDIA these are never assigned whole: its OpenCL compiler would keep them in
// memory to copy them.
typedef struct {
  Key key;
  i32 unit;
  i64 sums[SUM_WORDS];
  u32 bounds[2 * TILE_AXES];
  OrderedBits extremes[2];
} TileStats;

#define count_in(counts) ((u32)(counts) & 0xffff)

FUNCTION void clear_stats(TileStats* stats) {
  UNROLL for (i32 i = 0; i < SUM_WORDS; ++i) stats->sums[i] = 0;
  UNROLL for (i32 i = 0; i < 2 * TILE_AXES; ++i) stats->bounds[i] = ~0u;
  stats->extremes[0] = stats->extremes[1] = ~(OrderedBits)0;
}

FUNCTION void add_words(TileStats* stats, Key key, i32 unit, const u32* words) {
  stats->key = key;
  stats->unit = unit;
  UNROLL for (i32 i = 0; i < SUM_WORDS; ++i) stats->sums[i] += (i32)words[i];
  UNROLL for (i32 i = 0; i < 2 * TILE_AXES; ++i) stats->bounds[i] = min(stats->bounds[i], words[STARTS + i]);
  UNROLL for (i32 i = 0; i < 2; ++i) {
    const OrderedBits extreme =
        (OrderedBits)words[EXTREMES + i] << (PROMOTED_BITS - 32) | words[LOW_EXTREMES + i];
    stats->extremes[i] = min(stats->extremes[i], extreme);
  }
}

// Where a tile's statistics go.
typedef struct {
  GLOBAL u64* accumulator;
  const AccumulatorFormat* format;
  const TileGeometry* geometry;
  IdTable id_table;
  // Whether the table is still being filled. The accumulator then has a row for each of its slots.
  bool inserts_keys;
  // See raise_u64. The second round is for that alone.
  i32 round;
  i64 plane;
  // The tile's first coordinate on every axis.
  const LOCAL u32* origin;
} Destination;

// Of the tile's axis, in the labels.
#define label_axis_of(destination, axis) ((i32)((destination)->geometry->label_axes >> 4 * (axis)) & 15)

// array[axis * step], or 0 past the tile's axes. Indexing, or even a choice of elements, would move the array
// to memory.
#define on_axis(array, step, axis)                                              \
  ((array)[0] * ((axis) == 0 ? 1 : 0) + (array)[step] * ((axis) == 1 ? 1 : 0) + \
   (array)[2 * (step)] * ((axis) == 2 ? 1 : 0))

// A look first saves a giant label's tiles from queueing for the words.
FUNCTION void raise_both(GLOBAL u32* word, u32 least, GLOBAL u32* other_word, u32 other_least) {
  const bool is_low = stale_peek32(word) < least;
  const bool is_other_low = stale_peek32(other_word) < other_least;
  if (is_low) atomic_max32(word, least);
  if (is_other_low) atomic_max32(other_word, other_least);
}

FUNCTION void accumulate_extremes(const Destination* destination, GLOBAL u64* limits,
                                  const TileStats* stats) {
  GLOBAL u64* const least = extremes_in(limits, destination->format, destination->plane);
  GLOBAL u64* const greatest = least + 1;
#if PROMOTED_BITS == 64
  const bool may_be_least = stale_peek32(high_half(least)) <= ~stats->extremes[0] >> 32;
  const bool may_be_greatest = stale_peek32(high_half(greatest)) <= ~stats->extremes[1] >> 32;
  if (may_be_least) raise_u64(least, ~stats->extremes[0], destination->round);
  if (may_be_greatest) raise_u64(greatest, ~stats->extremes[1], destination->round);
#else
  raise_both(low_half(least), ~stats->extremes[0], low_half(greatest), ~stats->extremes[1]);
#endif
}

FUNCTION void accumulate_sums(const Destination* destination, Record cell, const TileStats* stats) {
  const AccumulatorFormat* const format = destination->format;
#if IS_FLOAT
  note_infinities(cell, format, stats->extremes[0] == ordered_bits(-INFINITY),
                  ~stats->extremes[1] == ordered_bits(INFINITY));
#endif
  if (!check_range(destination->accumulator, format, stats->unit)) return;
  const Wide sum = joined(stats->sums + SUM, LIMBS);
  add_exactly(cell, format->sum, sum, stats->unit);
  if (wants_squares(format)) {
    // A Wide has room for four limbs.
    UNROLL for (i32 limb = 0; limb < 2 * LIMBS; limb += 4) {
      add_exactly(cell, format->squares, joined(stats->sums + SQUARES + limb, min(2 * LIMBS - limb, 4)),
                  2 * stats->unit + limb * LIMB_BITS);
    }
  }
#if WANTS_MOMENTS
  NO_UNROLL for (i32 axis = 0; axis < format->rank; ++axis) {
    i64 within[MOMENT_LIMBS];
    UNROLL for (i32 limb = 0; limb < MOMENT_LIMBS; ++limb) {
      within[limb] = on_axis(stats->sums + MOMENTS + limb, MOMENT_LIMBS, axis);
    }
    add_exactly(cell, nth_field(&format->moments, label_axis_of(destination, axis)),
                wide_sum(wide_product(sum, destination->origin[axis]), joined(within, MOMENT_LIMBS)),
                stats->unit);
  }
#endif
}

#define coordinate_sum_in(stats, axis) ((u32)on_axis((stats)->sums + COORDINATE_SUMS, 1, axis))

// Of axis b with itself and those before it. `sum_b` is that of the whole coordinates on b.
FUNCTION void accumulate_products(const Destination* destination, Record record, const TileStats* stats,
                                  i32 b, u64 sum_b) {
#if WANTS_PRODUCTS
  NO_UNROLL for (i32 a = 0; a <= b; ++a) {
    u64 within = (u64)coordinate_sum_in(stats, a) * destination->origin[b];
    UNROLL for (i32 pair = 0; pair < TILE_PAIRS; ++pair) {
      within += stats->sums[PRODUCTS + pair] * (pair == pair_of(a, b) ? 1 : 0);
    }
    const i32 one = label_axis_of(destination, a);
    const i32 other = label_axis_of(destination, b);
    add_exactly(record, nth_field(&destination->format->products, pair_of(min(one, other), max(one, other))),
                wide_sum(wide_product(widened(sum_b), destination->origin[a]), widened(within)), 0);
  }
#endif
}

FUNCTION void accumulate_coordinates(const Destination* destination, u32 row, GLOBAL u64* limits,
                                     const TileStats* stats) {
  const AccumulatorFormat* const format = destination->format;
  const Record record = row_record_of(destination->accumulator, format, row);
  NO_UNROLL for (i32 axis = 0; axis < format->rank; ++axis) {
    const u32 origin = destination->origin[axis];
    const u64 sum = (u64)count_in(stats->sums[COUNTS]) * origin + coordinate_sum_in(stats, axis);
    const i32 label_axis = label_axis_of(destination, axis);
    add_to_u64(word_of(record, format->coordinates + label_axis), sum);
    accumulate_products(destination, record, stats, axis, sum);
    // The negation of a complement is one more.
    const u32 stop = origin + max(0 - on_axis(stats->bounds + TILE_AXES, 1, axis), 1u);
    GLOBAL u64* const bounds = limits + format->bounds + label_axis;
    raise_both(low_half(bounds), ~(origin + on_axis(stats->bounds, 1, axis)), high_half(bounds), stop);
  }
}

FUNCTION void accumulate(const Destination* destination, const TileStats* stats) {
  const AccumulatorFormat* const format = destination->format;
  const IdTable table = destination->id_table;
  const u32 row =
      destination->inserts_keys ? insert(table.entries, table.bits, stats->key) : row_of(table, stats->key);
  if (row == NO_ROOM) return;
  const Record cell = cell_of(destination->accumulator, format, row, destination->plane);
  GLOBAL u64* const limits = limits_of(destination->accumulator, format, row);
  if (wants_extremes(format)) accumulate_extremes(destination, limits, stats);
  if (destination->round > 0) return;
  const u32 counts = (u32)stats->sums[COUNTS];
  if (format->counts != NO_WORD) {
    add_to_u64(word_of(cell, format->counts), (u64)(counts >> 16) << 32 | count_in(counts));
  } else if (IS_FLOAT && counts >> 16 != 0) {
    atomic_or32(low_half(word_of(cell, format->infinities)), (u32)HAS_SKIPPED_NAN);
  }
  if (wants_sum(format)) accumulate_sums(destination, cell, stats);
  if (WANTS_COORDINATES && destination->plane == 0) accumulate_coordinates(destination, row, limits, stats);
}
