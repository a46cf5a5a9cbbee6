// Turns the states in the chunks' slots, from those that their own samples give, into those that enter them.
//
// Each pole and direction is a recurrence of its own, and has a work-item for each run of chunks. `lowest`
// goes along as one more pole, of value 1: it only matters whether it is negative, and a sum shows that too.

#define SUMS_IN_FLIGHT 4
#define RECURRENCES (2 * (POLES + 1))
// After its states, a slot holds the number of chunks in its piece, and the sample at that end of the piece.
#define CHUNK_COUNT (2 * STATE_REALS)
#define END_SAMPLE (CHUNK_COUNT + 1)

#if REAL_BYTES == 4
typedef float2 Complex;
#else
typedef double2 Complex;
#endif

FUNCTION Complex complex_of(Real re, Real im) {
  Complex z;
  z.x = re;
  z.y = im;
  return z;
}

FUNCTION Complex multiply_add(Complex a, Complex b, Complex sum) {
  return complex_of(a.x * b.x + (sum.x - a.y * b.y), a.x * b.y + (sum.y + a.y * b.x));
}

// One recurrence's entry in a table, which for `lowest` is `for_lowest`.
FUNCTION Complex factor_for(u32 recurrence, const TABLE Factors* factors, Real for_lowest) {
  const i32 k = recurrence % (POLES + 1);
  return k < POLES ? complex_of(factors->re[k], factors->im[k]) : complex_of(for_lowest, 0);
}

typedef union {
  Pack pack[STATE_REALS / REALS_PER_PACK];
  Complex pole[POLES + 1];
} PackedState;

FUNCTION void put_state(LOCAL Pack* slot, i32 direction, State state) {
  PackedState packed;
  UNROLL for (i32 k = 0; k <= POLES; ++k) {
    packed.pole[k] = k < POLES ? complex_of(state.re[k], state.im[k]) : complex_of(state.lowest, 0);
  }
  UNROLL for (i32 i = 0; i < STATE_REALS / REALS_PER_PACK; ++i)
      slot[direction * STATE_REALS / REALS_PER_PACK + i] = packed.pack[i];
}

FUNCTION State get_state(const LOCAL Pack* slot, i32 direction) {
  PackedState packed;
  UNROLL for (i32 i = 0; i < STATE_REALS / REALS_PER_PACK; ++i) packed.pack[i] =
      slot[direction * STATE_REALS / REALS_PER_PACK + i];
  State state;
  UNROLL for (i32 k = 0; k < POLES; ++k) {
    state.re[k] = packed.pole[k].x;
    state.im[k] = packed.pole[k].y;
  }
  state.lowest = packed.pole[POLES].x;
  return state;
}

// Where a recurrence keeps its real part among the carries, or -1 if it has none. Such pieces are one run.
FUNCTION i64 carry_index(const PieceGeometry* geometry, Index first_piece, u32 recurrence) {
  const Index piece = first_piece + (Index)(recurrence / RECURRENCES);
  const bool exists =
      recurrence < geometry->pieces_per_tile * RECURRENCES && piece < (Index)geometry->piece_count;
  const i32 field = recurrence % RECURRENCES / (POLES + 1) * STATE_FIELDS + recurrence % (POLES + 1) * 2;
  return exists ? field * geometry->piece_count + piece : -1;
}

// The state that a carry brings into a recurrence's piece.
FUNCTION Complex carried_state(const GLOBAL Real* carries, const PieceGeometry* geometry, Index first_piece,
                               u32 recurrence) {
  Complex state = complex_of(0, 0);
  if (SUMS_ONLY || geometry->entry != FROM_CARRY) return state;
  const i64 index = carry_index(geometry, first_piece, recurrence);
  if (index >= 0) state.x = carries[index];
  if (index >= 0 && recurrence % (POLES + 1) < POLES) state.y = carries[index + geometry->piece_count];
  return state;
}

// Sums that follow each other in local memory, `step` apart.
typedef struct {
  LOCAL Complex* first;
  i32 step, count;
} Sums;

// Takes a state through sums. If it `replaces`, each gives way to the state that enters it.
FUNCTION Complex walk(Sums sums, Complex power, Complex state, bool replaces) {
  NO_UNROLL for (; sums.count > 0; sums.count -= SUMS_IN_FLIGHT, sums.first += SUMS_IN_FLIGHT * sums.step) {
    Complex loaded[SUMS_IN_FLIGHT];
    UNROLL for (i32 i = 0; i < SUMS_IN_FLIGHT; ++i) {
      if (i < sums.count) loaded[i] = sums.first[i * sums.step];
    }
    UNROLL for (i32 i = 0; i < SUMS_IN_FLIGHT; ++i) {
      if (i >= sums.count) break;
      if (replaces) sums.first[i * sums.step] = state;
      state = multiply_add(power, state, loaded[i]);
    }
  }
  return state;
}

FUNCTION Sums last_of(Sums sums, i32 most) {
  const i32 skipped = max(sums.count - most, 0);
  sums.first += skipped * sums.step;
  sums.count -= skipped;
  return sums;
}

typedef struct {
  Sums chunks;
  /// The runs of the piece that come before this one, in the recurrence's direction.
  i32 earlier;
  /// The slots of the chunks at which the recurrence enters and leaves its piece.
  LOCAL Real *near_slot, *far_slot;
} Run;

FUNCTION Run run_of(u32 recurrence, const PieceGeometry* geometry, LOCAL Real* slots) {
  const u32 index = recurrence / RECURRENCES;
  const i32 piece = geometry->runs_per_piece == 1 ? index : index / (u32)geometry->runs_per_piece;
  LOCAL Real* const first = slots + piece * (ALONG_ROWS ? geometry->chunks_per_piece : 1) * SLOT_REALS;
  const i32 chunks = (i32)first[CHUNK_COUNT];
  const i32 step = (ALONG_ROWS ? 1 : geometry->pieces_per_tile) * SLOT_REALS;
  LOCAL Real* const last = first + max(chunks - 1, 0) * step;
  const bool is_backward = recurrence % RECURRENCES > POLES;

  Run run;
  run.earlier = index - piece * geometry->runs_per_piece;
  run.near_slot = is_backward ? last : first;
  run.far_slot = is_backward ? first : last;
  const i32 start = run.earlier * geometry->chunks_per_run;
  run.chunks.step = (is_backward ? -step : step) / 2;
  run.chunks.first = (LOCAL Complex*)run.near_slot + start * run.chunks.step + recurrence % RECURRENCES;
  run.chunks.count = min(chunks - start, geometry->chunks_per_run);
  return run;
}

// The state that a whole line's own samples give, from the totals of its runs.
FUNCTION Complex line_total(LOCAL Complex* totals, u32 recurrence, const PieceGeometry* geometry,
                            const TABLE PieceTables* tables) {
  const Sums whole_runs = {totals, RECURRENCES, geometry->runs_per_piece - 1};
  const Complex state = walk(last_of(whole_runs, geometry->runs_in_reach),
                             factor_for(recurrence, &tables->run_power, 1), complex_of(0, 0), false);
  return multiply_add(factor_for(recurrence, &tables->last_run_power, 1), state,
                      totals[whole_runs.count * RECURRENCES]);
}

// One recurrence's part of cross_border. `totals` is that of the first run in its own direction.
FUNCTION Complex border_state(const Run* run, LOCAL Complex* totals, u32 recurrence,
                              const PieceGeometry* geometry, const TABLE PieceTables* tables) {
  const TABLE EndTables* ends = &tables->ends;
  const i32 to_opposite = recurrence % RECURRENCES > POLES ? -(POLES + 1) : POLES + 1;
  Complex state = factor_for(recurrence, &ends->outside, ends->outside_value < 0 ? -1 : 0);
  state = multiply_add(factor_for(recurrence, &ends->near_sample, 0),
                       complex_of(run->near_slot[END_SAMPLE], 0), state);
  state = multiply_add(factor_for(recurrence, &ends->far_sample, 0), complex_of(run->far_slot[END_SAMPLE], 0),
                       state);
  state = multiply_add(factor_for(recurrence, &ends->near_state, 1),
                       line_total(totals + to_opposite, recurrence, geometry, tables), state);
  return multiply_add(factor_for(recurrence, &ends->far_state, 1),
                      line_total(totals, recurrence, geometry, tables), state);
}

// `state` is this work-item's carried_state. With SUMS_ONLY, the states that leave a piece become its carry.
FUNCTION void scan_chunks(LOCAL Real* slots, LOCAL Complex* totals, GLOBAL Real* carries,
                          const PieceGeometry* geometry, const TABLE PieceTables* tables, Index first_piece,
                          Complex state) {
  const u32 recurrences = geometry->pieces_per_tile * geometry->runs_per_piece * RECURRENCES;
  u32 recurrence = local_id();
  const bool needs_totals = !SUMS_ONLY && recurrence < recurrences &&
                            (geometry->runs_per_piece > 1 || geometry->entry == FROM_BORDER);
  Run run;
  sync_group();

  // Total each run, and from those find the state that enters it.
  if (recurrence < recurrences) run = run_of(recurrence, geometry, slots);
  if (needs_totals) {
    totals[recurrence] = walk(last_of(run.chunks, geometry->chunks_in_reach),
                              factor_for(recurrence, &tables->chunk_power, 1), state, false);
  }
  if (!SUMS_ONLY) sync_group();
  if (needs_totals) {
    const Sums earlier = {totals + recurrence - run.earlier * RECURRENCES, RECURRENCES, run.earlier};
    if (geometry->entry == FROM_BORDER && run.earlier < geometry->runs_in_reach) {
      state = border_state(&run, earlier.first, recurrence, geometry, tables);
    }
    state = walk(last_of(earlier, geometry->runs_in_reach), factor_for(recurrence, &tables->run_power, 1),
                 state, false);
  }

  // Take it through the run. Only recurrences that need no totals can outnumber the work-items.
  while (recurrence < recurrences) {
    state = walk(run.chunks, factor_for(recurrence, &tables->chunk_power, 1), state, !SUMS_ONLY);
    const i64 index = SUMS_ONLY ? carry_index(geometry, first_piece, recurrence) : -1;
    if (index >= 0) carries[index] = state.x;
    if (index >= 0 && recurrence % (POLES + 1) < POLES) carries[index + geometry->piece_count] = state.y;
    recurrence += GROUP_SIZE;
    if (recurrence >= recurrences) break;
    run = run_of(recurrence, geometry, slots);
    state = carried_state(carries, geometry, first_piece, recurrence);
  }
  if (!SUMS_ONLY) sync_group();
}
