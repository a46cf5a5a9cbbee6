// Turns the carries of a line's pieces, from the states that their own samples give, into those that enter
// them. It also crosses the borders, and filters the samples after the last whole chunk.

typedef struct {
  GLOBAL Real* carries;
  i64 carry_count;
  /// The index of the run's first carry, and the step to the next.
  i64 first, step;
  i32 length, in_reach;
  bool ends_line;
} Run;

// A walk waits for each carry in turn, and there are too few work-items to hide that.
FUNCTION void prefetch_carries(const Run* run) {
  for (i32 i = 0; i < run->length; ++i) {
    const GLOBAL Real* first_field = run->carries + run->first + i * run->step;
    UNROLL for (i32 field = 0; field < 2 * STATE_FIELDS; ++field)
        prefetch_line(first_field + field * run->carry_count);
  }
}

// Takes states through a run from both ends. If it `replaces`, each carry becomes the states that enter it.
FUNCTION States walk(const Run* run, const TABLE ChainTables* tables, States states, bool replaces) {
  if (run->length == 0) return states;
  const i64 last = run->first + (run->length - 1) * run->step;
  const i32 skipped = replaces ? 0 : max(run->length - run->in_reach, 0);
  if (skipped > 0) states.backward = no_state();
  States next = {load_carry(run->carries, run->carry_count, run->first + skipped * run->step, FORWARD),
                 load_carry(run->carries, run->carry_count, last - skipped * run->step, BACKWARD)};
  for (i32 i = skipped; i < run->length; ++i) {
    const States own = next;
    if (i + 1 < run->length) {
      next.forward = load_carry(run->carries, run->carry_count, run->first + (i + 1) * run->step, FORWARD);
      next.backward = load_carry(run->carries, run->carry_count, last - (i + 1) * run->step, BACKWARD);
    }
    if (replaces) {
      store_carry(run->carries, run->carry_count, run->first + i * run->step, FORWARD, states.forward);
      store_carry(run->carries, run->carry_count, last - i * run->step, BACKWARD, states.backward);
    }
    const bool is_last_forward = run->ends_line && i + 1 == run->length;
    const bool is_last_backward = run->ends_line && i == 0;
    states.forward = advance(&tables->power[is_last_forward], states.forward, own.forward);
    states.backward = advance(&tables->power[is_last_backward], states.backward, own.backward);
  }
  return states;
}

FUNCTION void filter_line(const Run* run, const TABLE ChainTables* tables, const ChainGeometry* geometry,
                          const GLOBAL Source* source, GLOBAL Target* target, GLOBAL u32* alarm) {
  const TABLE EndTables* ends = &tables->ends;
  const i32 count = geometry->tail;
  const i64 tail_start = geometry->length - count;
  Real tail[CHUNK];
  Real results[CHUNK];
  Real energy = 0;
  for (i32 i = 0; i < count; ++i) {
    tail[i] = (Real)source[(tail_start + i) * geometry->stride[0]];
    energy += tail[i] * tail[i];
  }
  if (geometry->watches) report_bad_samples(energy, alarm);
  const Real first = (Real)source[0];
  const Real last = (Real)source[(geometry->length - 1) * geometry->stride[0]];

  // The first round finds what the line's own samples give, and the second starts from the borders.
  States states = {no_state(), no_state()};
  NO_UNROLL for (i32 round = 0; round < 2; ++round) {
    if (round == 1) states = cross_borders(ends, &states, first, last);
    states.backward = tail_backward(ends, states.backward, tail, count, results);
    states = walk(run, tables, states, round == 1);
    states.forward = tail_forward(ends, states.forward, tail, count, states.backward.lowest, results);
  }
  for (i32 i = 0; i < count; ++i) target[(tail_start + i) * geometry->stride[1]] = to_target(results[i]);
}

KERNEL void gaussian_chain(i64 first_tile, IN(source), OUT(target), INOUT(carries), INOUT(above),
                           INOUT(alarm), ChainGeometry geometry, TABLES(ChainTables, tables)) {
  OPEN(const Source, source);
  OPEN(Target, target);
  OPEN(Real, carries);
  OPEN(Real, above);
  OPEN(u32, alarm);
  OPEN_TABLES(ChainTables, tables);
  const i64 index = (first_tile + group_id()) * GROUP_SIZE + local_id();
  if (index >= geometry.run_count) return;

  const i64 row = index / geometry.inner_lines;
  const i64 outer_line = row / geometry.runs_per_line;
  const i64 first_place = (row - outer_line * geometry.runs_per_line) * CHAIN_FAN;
  const i64 places_left = geometry.carries_per_line - first_place;
  const i64 first =
      (outer_line * geometry.carries_per_line + first_place - row) * geometry.inner_lines + index;
  const Run run = {carries,
                   geometry.carry_count,
                   first,
                   geometry.inner_lines,
                   (i32)min(places_left, (i64)CHAIN_FAN),
                   geometry.carries_in_reach,
                   places_left <= CHAIN_FAN};
  prefetch_carries(&run);

  if (geometry.phase == CHAIN_LINE) {
    const Offsets at = axis_offsets(&geometry.lines, geometry.first_line + index);
    filter_line(&run, tables, &geometry, source + at.of[0], target + at.of[1], alarm);
    return;
  }
  States states = {no_state(), no_state()};
  if (geometry.phase == CHAIN_SPREAD) {
    states.forward = load_carry(above, geometry.run_count, index, FORWARD);
    states.backward = load_carry(above, geometry.run_count, index, BACKWARD);
  }
  states = walk(&run, tables, states, geometry.phase == CHAIN_SPREAD);
  if (geometry.phase == CHAIN_GATHER) {
    store_carry(above, geometry.run_count, index, FORWARD, states.forward);
    store_carry(above, geometry.run_count, index, BACKWARD, states.backward);
  }
}
