// Counts the levels of a tile in local memory. In each round, each warp takes the next stretch of a row.
// `totals` has the counts of the levels, and then those of their erosion if that is wanted.

#define STRETCH_SAMPLES (WARP_SIZE * SAMPLES_PER_ROUND)
#define COUNTS (IS_ERODED ? 2 * LEVEL_BINS : LEVEL_BINS)
#define own_x(k) ((k) * WARP_SIZE + lane_id())

// The least of a sample's own level and those within its reach.
FUNCTION f32 eroded(f32 level, const Stretch* stretch, i32 x, const LevelRule* rule) {
  UNROLL for (i32 axis = 0; axis < LEVEL_AXES; ++axis) {
    const i32 other = min(axis == 0 ? x + (i32)rule->reach[0] : x, stretch->room);
    if (rule->reach[axis] != 0) level = min(level, level_in(stretch, axis, other, rule));
  }
  return level;
}

KERNEL void count_levels(i64 first_tile, IN(values), IN(background), IN(field), OUT(out), INOUT(totals),
                         LevelRule rule, i32 rounds, i32 has_field, i32 has_out) {
  OPEN(const f32, values);
  OPEN(const f32, background);
  OPEN(const u8, field);
  OPEN(f32, out);
  OPEN(u32, totals);
  SHARED u32 counts[COUNTS];
  for (i32 bin = local_id(); bin < COUNTS; bin += GROUP_SIZE) counts[bin] = 0;
  sync_group();

  const u32 per_row = (rule.extent[0] - 1) / STRETCH_SAMPLES + 1;
  const i64 first = ((first_tile + group_id()) * WARPS_PER_GROUP + warp_id()) * rounds;
  const i64 row = first / per_row;
  u32 at[LEVEL_AXES] = {(u32)(first % per_row) * STRETCH_SAMPLES, (u32)(row % rule.extent[1]),
                        (u32)(row / rule.extent[1])};
  NO_UNROLL for (i32 round = 0; round < rounds && at[2] < rule.extent[2]; ++round) {
    // The loads come first, so that they overlap.
    const Stretch stretch = stretch_at(values, background, at, &rule);
    f32 levels[SAMPLES_PER_ROUND], lowest[SAMPLES_PER_ROUND];
    bool is_in_field[SAMPLES_PER_ROUND];
    UNROLL for (i32 k = 0; k < SAMPLES_PER_ROUND; ++k) {
      levels[k] = level_in(&stretch, 0, min(own_x(k), stretch.room), &rule);
      if (IS_ERODED) lowest[k] = eroded(levels[k], &stretch, own_x(k), &rule);
      is_in_field[k] = own_x(k) <= stretch.room && (has_field == 0 || field[stretch.first + own_x(k)] != 0);
    }
    UNROLL for (i32 k = 0; k < SAMPLES_PER_ROUND; ++k) {
      if (has_out != 0 && own_x(k) <= stretch.room) out[stretch.first + own_x(k)] = levels[k];
      if (!is_in_field[k]) continue;
      atomic_add32(counts + bin_of_level(levels[k]), 1u);
      if (IS_ERODED) atomic_add32(counts + LEVEL_BINS + bin_of_level(lowest[k]), 1u);
    }

    at[0] = stretch.room < STRETCH_SAMPLES ? 0 : at[0] + STRETCH_SAMPLES;
    if (at[0] == 0 && ++at[1] == rule.extent[1]) {
      at[1] = 0;
      ++at[2];
    }
  }
  sync_group();

  for (i32 bin = local_id(); bin < COUNTS; bin += GROUP_SIZE) {
    if (counts[bin] != 0) atomic_add32(totals + bin, counts[bin]);
  }
}
