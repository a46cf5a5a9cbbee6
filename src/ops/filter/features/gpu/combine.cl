// Turns whole derivatives into a feature, in place of the first few. A tile is a run of consecutive samples.

#define DERIVATIVES derivative_count(FEATURE, RANK)
#define RESULTS result_count(FEATURE, RANK)

KERNEL void features_combine(i64 first_tile, OUT(results), IN(others), i64 count) {
  OPEN(Real, results);
  OPEN(const Real, others);
  const i64 first = (first_tile + group_id()) * SAMPLES_PER_ITEM * GROUP_SIZE + local_id();

  // All the loads come first, so that they overlap.
  Real derivatives[SAMPLES_PER_ITEM][MOST_DERIVATIVES];
  UNROLL for (i32 turn = 0; turn < SAMPLES_PER_ITEM; ++turn) {
    const i64 i = first + turn * GROUP_SIZE;
    if (i >= count) break;
    UNROLL for (i32 d = 0; d < DERIVATIVES; ++d) {
      derivatives[turn][d] = d < RESULTS ? results[d * count + i] : others[(d - RESULTS) * count + i];
    }
  }
  UNROLL for (i32 turn = 0; turn < SAMPLES_PER_ITEM; ++turn) {
    const i64 i = first + turn * GROUP_SIZE;
    if (i >= count) break;
    Real values[3];
    combine(FEATURE, RANK, derivatives[turn], values);
    UNROLL for (i32 k = 0; k < RESULTS; ++k) results[k * count + i] = values[k];
  }
}
