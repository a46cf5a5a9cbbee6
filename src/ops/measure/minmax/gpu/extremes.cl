// The running extremes of elements of type T, and how they combine.
// Defines: T, T_BITS, IS_FLOAT, IS_SIGNED, IS_BOOL, OMIT_NAN, POSITIONS and IS_MERGE.

typedef struct SweepGeometry SweepGeometry;
DEFINE_PACK(Items, T);
#define ITEMS_PER_PACK (8 * PACK_BYTES / T_BITS)

enum { INPUT, TARGET, POSITION };

// Narrow integers are compared as keys: words with the element in their top bits. The bits below cannot
// change which element is least, so one shift unpacks an element.
#if T_BITS >= 32
typedef T Key;
#define key_of(item) (item)
#define item_of(key) (key)
#else
#if IS_SIGNED
typedef i32 Key;
#else
typedef u32 Key;
#endif
// Any byte but 0 is true, and all of them tie.
#define canonical(item) (IS_BOOL ? (T)((item) != 0) : (T)(item))
#define key_of(item) ((Key)((u32)canonical(item) << (32 - T_BITS)))
#define item_of(key) canonical((T)((key) >> (32 - T_BITS)))
#endif

// A merge joins positions in the whole array, and a sweep those in a chunk. The latter fit below a narrow
// element in its key: as they are for the least, and inverted for the greatest, so that the first wins a tie.
#if IS_MERGE
typedef u64 Position;
#else
typedef u32 Position;
#endif
#define POSITIONS_IN_KEYS (POSITIONS && T_BITS < 32 && !IS_MERGE)
#define POSITIONS_APART (POSITIONS && !POSITIONS_IN_KEYS)
#define POSITION_MASK (MINMAX_POSITIONS_IN_KEY - 1)

FUNCTION Key key_in(const Items* items, i32 index) {
#if T_BITS < 32 && !POSITIONS
  const i32 per_word = 32 / T_BITS;
  return (Key)(items->word[index / per_word] << (32 - T_BITS - index % per_word * T_BITS));
#else
  return key_of(items->item[index]);
#endif
}

typedef struct {
  Key low, high;
#if POSITIONS_APART
  Position low_at, high_at;
#endif
} Extremes;

#define NOWHERE (~(Position)0)

FUNCTION Extremes extremes_from(Key low, Key high, Position low_at, Position high_at) {
  Extremes extremes;
  extremes.low = low;
  extremes.high = high;
#if POSITIONS_APART
  extremes.low_at = low_at;
  extremes.high_at = high_at;
#endif
  return extremes;
}

FUNCTION Extremes no_extremes() {
#if IS_FLOAT
  return extremes_from(OMIT_NAN ? NAN : INFINITY, OMIT_NAN ? NAN : -INFINITY, NOWHERE, NOWHERE);
#else
  const u64 top_bit = (u64)1 << (8 * sizeof(Key) - 1);
  const Key least = (Key)(IS_SIGNED ? top_bit : 0);
  return extremes_from(~least, least, NOWHERE, NOWHERE);
#endif
}

#define is_nan(key) (IS_FLOAT && (key) != (key))

// Whether `key` takes over from `held`; `is_beyond` is the plain comparison of the two.
FUNCTION bool takes_over(Key key, Key held, bool is_beyond, bool is_earlier) {
  if (OMIT_NAN && is_nan(held)) return !is_nan(key);
  if (!OMIT_NAN && is_nan(key)) return !POSITIONS || !is_nan(held) || is_earlier;
  return is_beyond || (key == held && is_earlier);
}

FUNCTION void absorb(Extremes* mine, Extremes other) {
#if POSITIONS_APART
  if (takes_over(other.low, mine->low, other.low < mine->low, other.low_at < mine->low_at)) {
    mine->low = other.low;
    mine->low_at = other.low_at;
  }
  if (takes_over(other.high, mine->high, other.high > mine->high, other.high_at < mine->high_at)) {
    mine->high = other.high;
    mine->high_at = other.high_at;
  }
#elif IS_FLOAT && T_BITS == 32 && !OMIT_NAN
  mine->low = min_or_nan(mine->low, other.low);
  mine->high = max_or_nan(mine->high, other.high);
#elif IS_FLOAT
  mine->low = takes_over(other.low, mine->low, other.low < mine->low, false) ? other.low : mine->low;
  mine->high = takes_over(other.high, mine->high, other.high > mine->high, false) ? other.high : mine->high;
#else
  mine->low = min(mine->low, other.low);
  mine->high = max(mine->high, other.high);
#endif
}

FUNCTION void absorb_key(Extremes* mine, Key key, i32 at) {
#if POSITIONS_IN_KEYS
  absorb(mine, extremes_from(key | at, key | (at ^ POSITION_MASK), 0, 0));
#else
  absorb(mine, extremes_from(key, key, at, at));
#endif
}

// Joins the extremes of a team of `size` work-items, `spacing` apart, in the member whose `rank` is 0.
// The whole group must call it, with one `size`.
FUNCTION Extremes join_team(Extremes mine, i32 rank, i32 size, i32 spacing, LOCAL Extremes* board) {
  while (size > 1) {
    const i32 staying = (size + 1) / 2;
    if (rank >= staying && rank < size) board[local_id()] = mine;
    sync_group();
    if (rank + staying < size) absorb(&mine, board[local_id() + staying * spacing]);
    size = staying;
  }
  return mine;
}

// The four arrays of extremes that every kernel writes.
#define RESULTS OUT(lows), OUT(highs), OUT(low_positions), OUT(high_positions)

typedef struct {
  GLOBAL T *lows, *highs;
  GLOBAL i64 *low_positions, *high_positions;
} Results;

#define OPEN_RESULTS         \
  OPEN(T, lows);             \
  OPEN(T, highs);            \
  OPEN(i64, low_positions);  \
  OPEN(i64, high_positions); \
  const Results results = {lows, highs, low_positions, high_positions}

// min_or_nan may make a NaN with other bits than every other device gives.
FUNCTION T result_of(Key key) {
#if IS_FLOAT && T_BITS == 32
  if (is_nan(key)) return f32_from_bits(0x7fc00000u);
#endif
  return item_of(key);
}

// Positions are stored as first + step × the position found.
FUNCTION void store_extremes(Results results, i64 index, Extremes found, i64 first, i64 step) {
  results.lows[index] = result_of(found.low);
  results.highs[index] = result_of(found.high);
#if POSITIONS_IN_KEYS
  results.low_positions[index] = first + step * (found.low & POSITION_MASK);
  results.high_positions[index] = first + step * (~found.high & POSITION_MASK);
#elif POSITIONS
  results.low_positions[index] = found.low_at == NOWHERE ? -1 : first + step * (i64)found.low_at;
  results.high_positions[index] = found.high_at == NOWHERE ? -1 : first + step * (i64)found.high_at;
#endif
}

// Where a chunk of a line starts, for each operand.
FUNCTION Offsets chunk_offsets(const SweepGeometry* sweep, i64 line, i64 chunk) {
  Offsets at = axis_offsets(&sweep->others, line);
  const i64 skipped = chunk * sweep->chunk_length;
  at.of[INPUT] += sweep->start[INPUT] + skipped * sweep->line_stride[INPUT];
  at.of[TARGET] += sweep->start[TARGET] + chunk * sweep->line_stride[TARGET];
  at.of[POSITION] += sweep->start[POSITION] + skipped * sweep->line_stride[POSITION];
  return at;
}

FUNCTION i32 length_of_chunk(const SweepGeometry* sweep, i64 chunk) {
  return (i32)min((i64)sweep->chunk_length, sweep->line_length - chunk * sweep->chunk_length);
}
