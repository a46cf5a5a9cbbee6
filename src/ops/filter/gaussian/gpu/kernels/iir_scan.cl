// Turns the states in the chunks' slots, from those that their own samples give, into those that enter them.
//
// Each pole and direction is a recurrence of its own, and has a work-item for each run of chunks. Those of
// the first two poles also take one of the bounds along.

#define SUMS_IN_FLIGHT 4
#define RECURRENCES (2 * POLES)

#if REAL_BYTES == 4
typedef float2 Complex;
#else
typedef f64x2 Complex;
#endif

// One recurrence

typedef struct {
  i32 direction, pole;
} Recurrence;

// Its part of a state, or of a table's factors.
typedef struct {
  Complex pole;
  Real bound;
} Component;

FUNCTION Recurrence recurrence_of(u32 index) {
  const Recurrence recurrence = {index % RECURRENCES >= POLES ? BACKWARD : FORWARD, (i32)(index % POLES)};
  return recurrence;
}

FUNCTION bool has_bound(Recurrence recurrence) { return recurrence.pole < BOUNDS; }

FUNCTION Component component_of(Real re, Real im, Real bound) {
  Component component;
  component.pole.x = re;
  component.pole.y = im;
  component.bound = bound;
  return component;
}

FUNCTION Component no_component() { return component_of(0, 0, -INFINITY); }

FUNCTION Component sample_component(Recurrence recurrence, Real sample, Real level) {
  return component_of(sample - level, 0, recurrence.pole == HIGH ? sample : -sample);
}

FUNCTION Component factor_for(Recurrence recurrence, const TABLE Factors* factors) {
  return component_of(factors->re[recurrence.pole], factors->im[recurrence.pole], 0);
}

FUNCTION Component multiply_add(Component a, Component b, Component sum) {
  return component_of(a.pole.x * b.pole.x + (sum.pole.x - a.pole.y * b.pole.y),
                      a.pole.x * b.pole.y + (sum.pole.y + a.pole.y * b.pole.x), higher(b.bound, sum.bound));
}

// Where a recurrence is in a slot, in bytes from the start of the TileMemory.
typedef struct {
  i32 pole, bound;
} Place;

#define SLOT_BYTES (SLOT_PACKS * PACK_BYTES)
#define AT(type, memory, offset) (*(LOCAL type*)((LOCAL u8*)(memory) + (offset)))

// The totals follow the chunks, as slots from GROUP_SIZE on.
FUNCTION Place place_of(Recurrence recurrence, i32 slot) {
  const Place place = {
      slot * SLOT_BYTES + (recurrence.direction * POLES + recurrence.pole) * 2 * REAL_BYTES,
      slot * SLOT_BYTES + (2 * RECURRENCES + recurrence.direction * BOUNDS + recurrence.pole) * REAL_BYTES};
  return place;
}

FUNCTION Place moved(Place place, i32 slots) {
  place.pole += slots * SLOT_BYTES;
  place.bound += slots * SLOT_BYTES;
  return place;
}

FUNCTION Component load_component(LOCAL TileMemory* memory, Recurrence recurrence, Place place) {
  Component component;
  component.pole = AT(Complex, memory, place.pole);
  component.bound = has_bound(recurrence) ? AT(Real, memory, place.bound) : 0;
  return component;
}

FUNCTION void store_component(LOCAL TileMemory* memory, Recurrence recurrence, Place place,
                              Component component) {
  AT(Complex, memory, place.pole) = component.pole;
  if (has_bound(recurrence)) AT(Real, memory, place.bound) = component.bound;
}

// Carries. A piece that has one is a single run.

typedef struct {
  Component state;
  Real level;
} Carried;

FUNCTION i32 pole_field(Recurrence recurrence) {
  return recurrence.direction * STATE_FIELDS + 2 * recurrence.pole;
}

FUNCTION i32 bound_field(Recurrence recurrence) {
  return recurrence.pole == HIGH ? HIGH_FIELD : MINUS_LOW_FIELD;
}

// The piece of a work-item's recurrence, or -1.
FUNCTION Index carried_piece(const IirGeometry* geometry, Index first_piece, u32 index) {
  const Index piece = first_piece + (Index)(index / RECURRENCES);
  return index < geometry->pieces_per_tile * RECURRENCES && piece < (Index)geometry->piece_count ? piece : -1;
}

FUNCTION Carried load_carried(const GLOBAL Real* carries, const IirGeometry* geometry, Index first_piece,
                              u32 index) {
  const Recurrence recurrence = recurrence_of(index);
  Carried carried = {no_component(), 0};
  if (SUMS_ONLY || geometry->entry != FROM_CARRY) return carried;
  const Index piece = carried_piece(geometry, first_piece, index);
  if (piece < 0) return carried;
  const i64 count = geometry->piece_count;
  const GLOBAL Real* const pole = carries + piece + pole_field(recurrence) * count;
  const Real bound = carries[piece + bound_field(recurrence) * count];
  carried.state = component_of(pole[0], pole[count], bound);
  carried.level = carries[piece + (recurrence.direction * STATE_FIELDS + LEVEL_FIELD) * count];
  return carried;
}

FUNCTION void store_carried(GLOBAL Real* carries, const IirGeometry* geometry, Index first_piece, u32 index,
                            Component state, Real level) {
  const Recurrence recurrence = recurrence_of(index);
  const Index piece = carried_piece(geometry, first_piece, index);
  if (piece < 0) return;
  const i64 count = geometry->piece_count;
  GLOBAL Real* const pole = carries + piece + pole_field(recurrence) * count;
  pole[0] = state.pole.x;
  pole[count] = state.pole.y;
  if (recurrence.pole == 0)
    carries[piece + (recurrence.direction * STATE_FIELDS + LEVEL_FIELD) * count] = level;
  // Both directions find the same range.
  if (has_bound(recurrence) && recurrence.direction == FORWARD) {
    carries[piece + bound_field(recurrence) * count] = state.bound;
  }
}

// The scan

// Slots that follow each other, `step` apart.
typedef struct {
  i32 first, step, count;
} Sums;

FUNCTION Component pass_sum(LOCAL TileMemory* memory, Recurrence recurrence, Place place, Component power,
                            Component state, Component own, bool replaces) {
  const Component leaving = multiply_add(power, state, own);
  // A chunk's range includes its own samples.
  state.bound = leaving.bound;
  if (replaces) store_component(memory, recurrence, place, state);
  return leaving;
}

// Takes a state through sums. If it `replaces`, each gives way to the state that enters it.
FUNCTION Component walk(LOCAL TileMemory* memory, Recurrence recurrence, Sums sums,
                        const TABLE Factors* powers, Component state, bool replaces) {
  const Component power = factor_for(recurrence, powers);
  Place place = place_of(recurrence, sums.first);
  NO_UNROLL for (; sums.count >= SUMS_IN_FLIGHT; sums.count -= SUMS_IN_FLIGHT) {
    Component loaded[SUMS_IN_FLIGHT];
    UNROLL for (i32 i = 0; i < SUMS_IN_FLIGHT; ++i) loaded[i] =
        load_component(memory, recurrence, moved(place, i * sums.step));
    UNROLL for (i32 i = 0; i < SUMS_IN_FLIGHT; ++i, place = moved(place, sums.step)) {
      state = pass_sum(memory, recurrence, place, power, state, loaded[i], replaces);
    }
  }
  NO_UNROLL for (; sums.count > 0; --sums.count, place = moved(place, sums.step)) {
    state = pass_sum(memory, recurrence, place, power, state, load_component(memory, recurrence, place),
                     replaces);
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
  i32 piece;
  /// The runs of the piece that come before this one, in the recurrence's direction.
  i32 earlier;
  /// The work-items of the chunks at which the recurrence enters and leaves its piece.
  i32 near, far;
} ChunkRun;

FUNCTION ChunkRun run_of(u32 index, const IirGeometry* geometry, LOCAL TileMemory* memory) {
  const u32 run_in_tile = index / RECURRENCES;
  const i32 piece = small_quotient(run_in_tile, geometry->runs_per_piece);
  const i32 first = piece * (ALONG_ROWS ? geometry->chunks_per_piece : 1);
  const i32 chunks = memory->chunk_counts[first];
  const i32 step = ALONG_ROWS ? 1 : geometry->pieces_per_tile;
  const i32 last = first + max(chunks - 1, 0) * step;
  const bool is_backward = recurrence_of(index).direction == BACKWARD;

  ChunkRun run;
  run.piece = piece;
  run.earlier = run_in_tile - piece * (i32)geometry->runs_per_piece.value;
  run.near = is_backward ? last : first;
  run.far = is_backward ? first : last;
  const i32 start = run.earlier * geometry->chunks_per_run;
  run.chunks.step = is_backward ? -step : step;
  run.chunks.first = run.near + start * run.chunks.step;
  run.chunks.count = min(chunks - start, geometry->chunks_per_run);
  return run;
}

// The sum of a whole line, from the totals of its runs, which start at the slot `totals`.
FUNCTION Component line_total(LOCAL TileMemory* memory, Recurrence recurrence, i32 totals,
                              const IirGeometry* geometry, const TABLE IirTables* tables) {
  const Sums whole_runs = {totals, 1, (i32)geometry->runs_per_piece.value - 1};
  const Component state = walk(memory, recurrence, last_of(whole_runs, geometry->runs_in_reach),
                               &tables->run_power, no_component(), false);
  return multiply_add(factor_for(recurrence, &tables->last_run_power), state,
                      load_component(memory, recurrence, place_of(recurrence, totals + whole_runs.count)));
}

// One recurrence's part of cross_border.
FUNCTION Component border_state(LOCAL TileMemory* memory, Recurrence recurrence, const ChunkRun* run,
                                i32 totals, const IirGeometry* geometry, const TABLE IirTables* tables) {
  const TABLE BorderTables* borders = &tables->borders;
  const Recurrence opposite = {BACKWARD - recurrence.direction, recurrence.pole};
  const Real level = memory->levels[run->near];
  const LOCAL Real* const end_samples = memory->end_samples[run->piece];
  const Real near_sample = borders->is_constant != 0 ? borders->outside : end_samples[recurrence.direction];
  Component state = no_component();
  state = multiply_add(factor_for(recurrence, &borders->far_level),
                       sample_component(recurrence, memory->levels[run->far], level), state);
  state = multiply_add(factor_for(recurrence, &borders->far_sample),
                       sample_component(recurrence, end_samples[opposite.direction], level), state);
  state = multiply_add(factor_for(recurrence, &borders->near_sample),
                       sample_component(recurrence, near_sample, level), state);
  state = multiply_add(factor_for(recurrence, &borders->near_state),
                       line_total(memory, opposite, totals, geometry, tables), state);
  return multiply_add(factor_for(recurrence, &borders->far_state),
                      line_total(memory, recurrence, totals, geometry, tables), state);
}

// `carried` is this work-item's load_carried. With SUMS_ONLY, the states that leave a piece become its carry.
FUNCTION void scan_chunks(LOCAL TileMemory* memory, GLOBAL Real* carries, const IirGeometry* geometry,
                          const TABLE IirTables* tables, Index first_piece, Carried carried) {
  const u32 count = geometry->pieces_per_tile * (i32)geometry->runs_per_piece.value * RECURRENCES;
  u32 index = local_id();
  Recurrence recurrence = recurrence_of(index);
  const bool needs_totals = !SUMS_ONLY && index < count &&
                            ((i32)geometry->runs_per_piece.value > 1 || geometry->entry == FROM_BORDER);
  const i32 total = GROUP_SIZE + index / RECURRENCES;
  Component state = carried.state;
  ChunkRun run;
  sync_group();

  // Total each run, and from those find the state that enters it.
  if (index < count) run = run_of(index, geometry, memory);
  if (needs_totals) {
    store_component(memory, recurrence, place_of(recurrence, total),
                    walk(memory, recurrence, last_of(run.chunks, geometry->chunks_in_reach),
                         &tables->chunk_power, state, false));
  }
  if (!SUMS_ONLY) sync_group();
  if (needs_totals) {
    const Sums earlier = {total - run.earlier, 1, run.earlier};
    if (geometry->entry == FROM_BORDER && run.earlier < geometry->runs_in_reach) {
      state = border_state(memory, recurrence, &run, earlier.first, geometry, tables);
    }
    state =
        walk(memory, recurrence, last_of(earlier, geometry->runs_in_reach), &tables->run_power, state, false);
  }

  // Take it through the run. Only recurrences that need no totals can outnumber the work-items.
  while (index < count) {
    if (!SUMS_ONLY && geometry->entry == FROM_CARRY) {
      state = multiply_add(factor_for(recurrence, &tables->ones),
                           sample_component(recurrence, carried.level, memory->levels[run.near]), state);
    }
    state = walk(memory, recurrence, run.chunks, &tables->chunk_power, state, !SUMS_ONLY);
    if (SUMS_ONLY) store_carried(carries, geometry, first_piece, index, state, memory->levels[run.far]);
    index += GROUP_SIZE;
    if (index >= count) break;
    recurrence = recurrence_of(index);
    run = run_of(index, geometry, memory);
    carried = load_carried(carries, geometry, first_piece, index);
    state = carried.state;
  }
  if (!SUMS_ONLY) sync_group();
}
