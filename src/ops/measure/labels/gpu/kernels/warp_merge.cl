// One label's share of a tile, and how it gets into the ledger.

#define NOWHERE (~(u64)0)
#define MOST_AXES 8

typedef struct BrickGeometry BrickGeometry;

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
  Order least;
  Order greatest;
  u64 least_at;
  u64 greatest_at;
  u64 nan_at;
  u32 coordinate_sum[BRICK_AXES];
  u32 start[BRICK_AXES];
  u32 last[BRICK_AXES];
  f64 moment[BRICK_AXES];
} Share;

// Shares are never assigned whole: NVIDIA's OpenCL compiler would keep them in memory to copy them.
FUNCTION void clear_share(Share* share, Key key) {
  share->key = key;
  share->count = share->valid = 0;
  share->shift = share->first = share->second = 0;
  share->wrapped = 0;
  share->least = ~(Order)0;
  share->greatest = 0;
  share->least_at = share->greatest_at = share->nan_at = NOWHERE;
  UNROLL for (i32 axis = 0; axis < BRICK_AXES; ++axis) {
    share->coordinate_sum[axis] = share->last[axis] = 0;
    share->start[axis] = ~0u;
    share->moment[axis] = 0;
  }
}

FUNCTION void join_shares(Share* mine, const Share* theirs) {
  if (mine->valid == 0) mine->shift = theirs->shift;
  const f64 step = WANTS_DEVIATION ? theirs->shift - mine->shift : 0;
  const f64 first = WANTS_DEVIATION ? fma((f64)theirs->valid, step, theirs->first) : theirs->first;
  mine->first += first;
  mine->second += fma(step, theirs->first + first, theirs->second);
  mine->wrapped += theirs->wrapped;
  mine->count += theirs->count;
  mine->valid += theirs->valid;

  if (theirs->least < mine->least) mine->least_at = NOWHERE;
  if (theirs->least <= mine->least) mine->least_at = min(mine->least_at, theirs->least_at);
  if (theirs->greatest > mine->greatest) mine->greatest_at = NOWHERE;
  if (theirs->greatest >= mine->greatest) mine->greatest_at = min(mine->greatest_at, theirs->greatest_at);
  mine->nan_at = min(mine->nan_at, theirs->nan_at);
  mine->least = min(mine->least, theirs->least);
  mine->greatest = max(mine->greatest, theirs->greatest);

  UNROLL for (i32 axis = 0; axis < BRICK_AXES; ++axis) {
    mine->coordinate_sum[axis] += theirs->coordinate_sum[axis];
    mine->start[axis] = min(mine->start[axis], theirs->start[axis]);
    mine->last[axis] = max(mine->last[axis], theirs->last[axis]);
    mine->moment[axis] += theirs->moment[axis];
  }
}

// Where a tile's shares go.
typedef struct {
  GLOBAL u64* ledger;
  const LedgerLayout* layout;
  IdTable id_table;
  // Whether the table is still being filled. The ledger then has a row for each of its slots.
  bool inserts_keys;
  i64 plane;
  // The tile's first coordinate on every axis.
  const LOCAL i64* origin;
  const GLOBAL T* plane_values;
  const AxisTable* by_position;
} Books;

// count × shift + first, and count × shift² + 2 × shift × first + second. Products are split into a rounded
// part and its error, because the variance will be what is left when most of these bits cancel.
FUNCTION void post_sums(Record cell, const LedgerLayout* layout, const Share* share) {
  const f64 base = share->valid * share->shift;
  const f64 base_error = fma((f64)share->valid, share->shift, -base);
  const f64 square = base * share->shift;
  const f64 cross = 2 * share->shift * share->first;
  const f64 errors = fma(base, share->shift, -square) + base_error * share->shift +
                     fma(2 * share->shift, share->first, -cross);
  // A loop, since every copy of deposit adds much to the time that the kernel takes to compile.
  NO_UNROLL for (i32 term = 0; term < (WANTS_DEVIATION ? 3 : 1); ++term) {
    deposit(cell, layout->sum, term == 0 ? share->first : term == 1 ? base : base_error);
    if (WANTS_DEVIATION)
      deposit(cell, layout->squares, term == 0 ? share->second + errors : term == 1 ? square : cross);
  }
}

// `merit` is an order, or its complement for a minimum. A value and its position do not fit one atomic, so
// the position alone is swapped in, once it has beaten the value at the position held. A swap only fails when
// another has improved on that.
FUNCTION void post_extreme(const Books* books, Record cell, i32 which, u64 merit, u64 position) {
  GLOBAL u64* const best = word_of(cell, books->layout->extremes + which);
  const u64 seen = stale_peek64(best);
  if (WANTS_POSITIONS ? seen > merit : seen >= merit) return;
  const bool is_beaten = atomic_max64(best, merit) > merit;
  if (!WANTS_POSITIONS || is_beaten) return;
  GLOBAL u64* const word = word_of(cell, books->layout->positions + which);
  u64 expected = 0;
  for (u64 held; (held = atomic_cas64(word, expected, ~position)) != expected; expected = held) {
    const i64 offset = axis_offsets(books->by_position, ~held).of[VALUES];
    const u64 order = order_of(number_in(books->plane_values[offset]));
    const u64 rival = which == 0 ? ~order : order;
    if (rival > merit || (rival == merit && ~held < position)) return;
  }
}

// An element of a per-axis array of a share, chosen without indexing, which would move the share to memory.
#define on_axis(array, axis) (axis == 0 ? array[0] : axis == 1 ? array[1] : axis == 2 ? array[2] : 0)

FUNCTION void post_places(const Books* books, u32 row, Record cell, const Share* share) {
  const LedgerLayout* const layout = books->layout;
  const f64 mass = share->valid * share->shift + share->first;
  NO_UNROLL for (i32 axis = 0; axis < layout->rank; ++axis) {
    const i64 origin = books->origin[axis];
    if (WANTS_MOMENTS)
      deposit(cell, moment_window(layout, axis), mass * origin + on_axis(share->moment, axis));
    if (WANTS_SPANS && books->plane == 0) {
      const Record region = region_of(books->ledger, layout, row, axis);
      deposit(region, layout->coordinates,
              (f64)(share->count * origin + on_axis(share->coordinate_sum, axis)));
      atomic_max64(word_of(region, layout->bounds), ~(u64)(origin + on_axis(share->start, axis)));
      atomic_max64(word_of(region, layout->bounds + 1), (u64)(origin + on_axis(share->last, axis) + 1));
    }
  }
}

FUNCTION void post(const Books* books, const Share* share) {
  const LedgerLayout* const layout = books->layout;
  const IdTable table = books->id_table;
  const u32 row =
      books->inserts_keys ? insert(table.entries, table.bits, share->key) : row_of(table, share->key);
  if (row == NO_ROOM) return;
  const Record cell = cell_of(books->ledger, layout, row, books->plane);
  atomic_add64(word_of(cell, layout->count), (u64)share->count);
  if (IS_FLOAT && share->valid < share->count) {
    atomic_add64(word_of(cell, layout->missing), (u64)(share->count - share->valid));
    if (WANTS_POSITIONS) atomic_max64(word_of(cell, layout->positions + 2), ~share->nan_at);
  }
  if (WANTS_SUM) post_sums(cell, layout, share);
  if (WANTS_SUM && !IS_FLOAT) {
    // Narrower integers have been added exactly.
    const u64 wrapped =
        HELD_BITS == 64 ? share->wrapped : (u64)(i64)(share->valid * share->shift + share->first);
    atomic_add64(word_of(cell, layout->wrapped), wrapped);
  }
  if (WANTS_EXTREMES && share->valid > 0) {
    post_extreme(books, cell, 0, ~(u64)share->least, share->least_at);
    post_extreme(books, cell, 1, share->greatest, share->greatest_at);
  }
  if (WANTS_SPANS || WANTS_MOMENTS) post_places(books, row, cell, share);
}
