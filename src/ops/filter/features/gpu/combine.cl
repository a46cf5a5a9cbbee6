// Turns whole derivatives into a feature, in place of the first few. A tile is a run of consecutive samples.

#define DERIVATIVES derivative_count(FEATURE, RANK)
#define RESULTS result_count(FEATURE, RANK)

#if NARROWS

// The bits of a float64, on a device without the type. A sample's derivatives are combined in float32, in the
// unit of the largest.
typedef u64 Stored;

FUNCTION void combine_stored(const Stored* derivatives, Stored* results) {
  i32 unit = float64_exponent(derivatives[0]);
  UNROLL for (i32 d = 1; d < DERIVATIVES; ++d) unit = max(unit, float64_exponent(derivatives[d]));
  Real narrow[MOST_DERIVATIVES];
  UNROLL for (i32 d = 0; d < DERIVATIVES; ++d) narrow[d] = f32_of_float64_bits(derivatives[d], -unit);
  Real values[3];
  combine(FEATURE, RANK, narrow, values);
  UNROLL for (i32 k = 0; k < RESULTS; ++k) results[k] = float64_bits_of_scaled(values[k], unit);
}

#else

typedef Real Stored;
#define combine_stored(derivatives, results) combine(FEATURE, RANK, derivatives, results)

#endif

KERNEL void features_combine(i64 first_tile, OUT(results), IN(others), i64 count) {
  OPEN(Stored, results);
  OPEN(const Stored, others);
  const i64 first = (first_tile + group_id()) * SAMPLES_PER_ITEM * GROUP_SIZE + local_id();

  // All the loads come first, so that they overlap.
  Stored derivatives[SAMPLES_PER_ITEM][MOST_DERIVATIVES];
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
    Stored values[3];
    combine_stored(derivatives[turn], values);
    UNROLL for (i32 k = 0; k < RESULTS; ++k) results[k * count + i] = values[k];
  }
}
