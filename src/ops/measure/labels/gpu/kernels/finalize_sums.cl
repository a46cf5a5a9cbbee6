// Turns an accumulator into the result of label_sums, with a work-item for each sum.

// Without `sources`, each row is its own. `sums` has `row_step` planes, of which the accumulator holds the
// first. They are floats of `float_width` bits, or integers if that is 0. `float_sums` has the same layout;
// see SumTargets.
KERNEL void finalize_sums(i64 first_tile, INOUT(accumulator), AccumulatorFormat format, IN(sources),
                          i32 has_sources, i64 rows, i32 propagates_nan, i32 is_unsigned, OUT(sums),
                          i32 float_width, OUT(float_sums), i32 has_float_sums, i64 row_step) {
  OPEN(u64, accumulator);
  OPEN(const i32, sources);
  OPEN(u64, sums);
  OPEN(u64, float_sums);
  const i64 index = (first_tile + group_id()) * GROUP_SIZE + local_id();
  const i64 row = index / format.planes;
  const i64 plane = index - row * format.planes;
  if (row >= rows) return;

  const i64 source = has_sources ? sources[row] : row;
  WideFloat sum = wide_float(widened(0), 0);
  u64 infinities = 0;
  if (source >= 0) {
    const Record cell = cell_of(accumulator, &format, source, plane);
    sum = total_of(cell, format.sum);
    infinities = word_or_zero(cell, format.infinities);
    if (propagates_nan && (infinities & HAS_SKIPPED_NAN) != 0)
      infinities = HAS_MINUS_INFINITY | HAS_PLUS_INFINITY;
    infinities &= HAS_MINUS_INFINITY | HAS_PLUS_INFINITY;
  }

  const i64 target = row * row_step + plane;
  const u64 as_float64 = infinities != 0 ? non_finite_float(infinities, 64, 52) : nearest_float64(sum);
  if (has_float_sums) float_sums[target] = as_float64;
  if (float_width == 32) {
    // Through float64, as on the host.
    ((GLOBAL u32*)sums)[target] = (u32)(infinities != 0 ? non_finite_float(infinities, 32, 23)
                                                        : nearest_float(rounded_to_53_bits(sum), 32, 23));
  } else {
    sums[target] = float_width == 0 ? sum.mantissa.low : as_float64;
  }
  const bool fits = sum.mantissa.high == (is_unsigned ? 0 : widened((i64)sum.mantissa.low).high);
  if (float_width == 0 && !has_float_sums && !fits)
    atomic_max32(low_half(accumulator + ACCUMULATOR_OVERFLOWED), ~(u32)row);
}
