// Joins partials[slot][output] into fewer slots. The group is a grid with a column, and a team, per output.

KERNEL void minmax_merge(i64 first_tile, IN(old_lows), IN(old_highs), IN(old_low_positions),
                         IN(old_high_positions), RESULTS, i64 slots, i64 outputs, i32 team_size) {
  SHARED Extremes board[GROUP_SIZE];
  OPEN(const T, old_lows);
  OPEN(const T, old_highs);
  OPEN(const Position, old_low_positions);
  OPEN(const Position, old_high_positions);
  OPEN_RESULTS;
  const i32 teams = GROUP_SIZE / team_size;
  const i64 tiles_across = (outputs + teams - 1) / teams;
  const i64 tile = first_tile + group_id();
  const i64 new_slot = tile / tiles_across;
  const i64 output = (tile - new_slot * tiles_across) * teams + local_id() % teams;
  const i32 rank = local_id() / teams;
  const bool has_work = rank < team_size && output < outputs;

  // Past the end the last slot is read again, which changes nothing and lets all the loads fly at once.
  Extremes mine = no_extremes();
  const i64 first_slot = new_slot * team_size * MINMAX_SLOTS_PER_ITEM + rank;
  if (has_work && first_slot < slots) {
    UNROLL for (i32 i = 0; i < MINMAX_SLOTS_PER_ITEM; ++i) {
      const i64 at = min(first_slot + i * team_size, slots - 1) * outputs + output;
      absorb(&mine,
             extremes_from(key_of(old_lows[at]), key_of(old_highs[at]), POSITIONS ? old_low_positions[at] : 0,
                           POSITIONS ? old_high_positions[at] : 0));
    }
  }
  const Extremes found = join_team(mine, rank, team_size, teams, board);
  if (has_work && rank == 0) store_extremes(results, new_slot * outputs + output, found, 0, 1);
}
