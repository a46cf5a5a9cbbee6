// Turns the carries of a line's pieces, from the states that their own samples give, into those that enter
// them. It also crosses the borders, and filters the samples after the last whole chunk.

typedef struct {
  GLOBAL Real* carries;
  i64 carry_count;
  /// The index of the run's first carry, and the step to the next.
  i64 first, step;
  i32 length, in_reach;
  bool ends_line;
} CarryRun;

// A walk waits for each carry in turn, and there are too few work-items to hide that.
FUNCTION void prefetch_carries(const CarryRun* run) {
  for (i32 i = 0; i < run->length; ++i) {
    const GLOBAL Real* first_field = run->carries + run->first + i * run->step;
    UNROLL for (i32 field = 0; field < CARRY_FIELDS; ++field)
        prefetch_line(first_field + field * run->carry_count);
  }
}

FUNCTION i64 last_carry(const CarryRun* run) { return run->first + (run->length - 1) * run->step; }

// The level at which a run's sum leaves it.
FUNCTION Real exit_level(const CarryRun* run, i32 direction) {
  const i64 index = direction == FORWARD ? last_carry(run) : run->first;
  return load_carry(run->carries, run->carry_count, index, direction).level;
}

FUNCTION SampleRange merge_run_ranges(const CarryRun* run, SampleRange range) {
  for (i32 i = 0; i < run->length; ++i) {
    range = merge_ranges(range, load_range(run->carries, run->carry_count, run->first + i * run->step));
  }
  return range;
}

FUNCTION void set_ranges(const CarryRun* run, SampleRange range) {
  for (i32 i = 0; i < run->length; ++i)
    store_range(run->carries, run->carry_count, run->first + i * run->step, range);
}

FUNCTION State pass_carry(const TABLE PropagationTables* tables, bool is_last, State state, State own,
                          bool replaces) {
  const TABLE RunTables* run = &tables->runs[is_last];
  if (!replaces) return append_run(run, state, own);
  return advance(&run->power, at_level(&tables->all_ones, state, own.level), own);
}

// Extends sums by a run, from both ends. If it `replaces`, it takes the states that enter the run through it
// instead, and each carry becomes the states that enter its piece.
FUNCTION States walk(const CarryRun* run, const TABLE PropagationTables* tables, States states,
                     bool replaces) {
  if (run->length == 0) return states;
  const i64 last = last_carry(run);
  const i32 skipped = replaces ? 0 : max(run->length - run->in_reach, 0);
  if (skipped > 0) states.backward = flat_state(states.backward.level);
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
    states.forward =
        pass_carry(tables, run->ends_line && i + 1 == run->length, states.forward, own.forward, replaces);
    states.backward = pass_carry(tables, run->ends_line && i == 0, states.backward, own.backward, replaces);
  }
  return states;
}

FUNCTION void filter_line(const CarryRun* run, const TABLE PropagationTables* tables,
                          const PropagationGeometry* geometry, const GLOBAL Source* source,
                          GLOBAL Target* target, GLOBAL u32* flag) {
  // Read and sum the tail.
  const i32 count = geometry->tail;
  const i64 tail_start = geometry->length - count;
  const Real first = to_real(source[0]);
  const Real last = to_real(source[(geometry->length - 1) * geometry->stride[0]]);
  SampleRange range = merge_run_ranges(run, with_border(&tables->borders, range_of(first)));
  Real samples[CHUNK];
  Real energy = 0;
  for (i32 i = 0; i < count; ++i) {
    samples[i] = to_real(source[(tail_start + i) * geometry->stride[0]]);
    energy += samples[i] * samples[i];
    range = merge_ranges(range, range_of(samples[i]));
  }
  if (geometry->checks_samples && is_flagged(energy)) flag_zones(ALL_ZONES, flag);
  const States tail =
      sum_tail(&tables->tail, samples, count, run->length > 0 ? exit_level(run, FORWARD) : first);
  const Real level = tail.forward.level;

  // Sum the whole line.
  const State nothing = flat_state(run->length > 0 ? exit_level(run, BACKWARD) : level);
  States states = {flat_state(level), append_run(&tables->tail.run, nothing, tail.backward)};
  states = walk(run, tables, states, false);
  states.forward = append_run(&tables->tail.run, states.forward, tail.forward);

  // Go through it again from the borders.
  states = cross_borders(&tables->borders, &states, first, last);
  const State from_end = at_level(&tables->all_ones, states.backward, level);
  states.backward = advance(&tables->tail.run.power, from_end, tail.backward);
  states = walk(run, tables, states, true);
  set_ranges(run, range);

  const States entering = {at_level(&tables->all_ones, states.forward, level), from_end};
  Real results[CHUNK];
  finish_tail(&tables->tail, samples, count, entering, range, results);
  for (i32 i = 0; i < count; ++i) target[(tail_start + i) * geometry->stride[1]] = to_target(results[i]);
}

KERNEL void gaussian_carry_propagation(i64 first_tile, IN(source), OUT(target), INOUT(carries), INOUT(above),
                                       INOUT(flag), PropagationGeometry geometry,
                                       TABLES(PropagationTables, tables)) {
  OPEN(const Source, source);
  OPEN(Target, target);
  OPEN(Real, carries);
  OPEN(Real, above);
  OPEN(u32, flag);
  OPEN_TABLES(PropagationTables, tables);
  const i64 index = (first_tile + group_id()) * GROUP_SIZE + local_id();
  if (index >= geometry.run_count) return;

  const i64 row = index / geometry.inner_lines;
  const i64 outer_line = row / geometry.runs_per_line;
  const i64 first_place = (row - outer_line * geometry.runs_per_line) * CARRIES_PER_RUN;
  const i64 places_left = geometry.carries_per_line - first_place;
  const i64 first =
      (outer_line * geometry.carries_per_line + first_place - row) * geometry.inner_lines + index;
  const CarryRun run = {carries,
                        geometry.carry_count,
                        first,
                        geometry.inner_lines,
                        (i32)min(places_left, (i64)CARRIES_PER_RUN),
                        geometry.carries_in_reach,
                        places_left <= CARRIES_PER_RUN};
  prefetch_carries(&run);

  if (geometry.phase == WHOLE_LINE) {
    const Offsets at = axis_offsets(&geometry.lines, geometry.first_line + index);
    filter_line(&run, tables, &geometry, source + at.of[0], target + at.of[1], flag);
  } else if (geometry.phase == UP_SWEEP) {
    States sums = {flat_state(exit_level(&run, FORWARD)), flat_state(exit_level(&run, BACKWARD))};
    sums = walk(&run, tables, sums, false);
    store_carry(above, geometry.run_count, index, FORWARD, sums.forward);
    store_carry(above, geometry.run_count, index, BACKWARD, sums.backward);
    store_range(above, geometry.run_count, index, merge_run_ranges(&run, range_of(sums.forward.level)));
  } else {
    const States entering = {load_carry(above, geometry.run_count, index, FORWARD),
                             load_carry(above, geometry.run_count, index, BACKWARD)};
    walk(&run, tables, entering, true);
    set_ranges(&run, load_range(above, geometry.run_count, index));
  }
}
