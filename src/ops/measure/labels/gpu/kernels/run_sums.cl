// The sum of some values of one plane, in a type that keeps enough of their bits, and how it gets into the
// accumulator.

#define IS_FLOAT32 (IS_FLOAT && PROMOTED_BITS == 32)

#if IS_FLOAT32
typedef FloatPair Sum;
#define sum_of(value) float_pair(value, 0)
FUNCTION Sum add_sums(Sum a, Sum b) {
  return isfinite(a.high + b.high) ? add_pairs(a, b) : sum_of(a.high + b.high);
}
#elif IS_FLOAT
typedef f64 Sum;
#define sum_of(value) (value)
#define add_sums(a, b) ((a) + (b))
#elif PROMOTED_BITS == 32
typedef i64 Sum;
#define sum_of(value) ((i64)(value))
#define add_sums(a, b) ((a) + (b))
#else
typedef Wide Sum;
#define sum_of(value) (IS_SIGNED ? widened(value) : wide_of(value, 0))
#define add_sums wide_sum
#endif

typedef struct {
  GLOBAL u64* accumulator;
  const AccumulatorFormat* format;
  IdTable id_table;
  i64 plane;
} Destination;

// Adds sum × 2^exponent.
FUNCTION void accumulate(const Destination* destination, Key key, Sum sum, i32 exponent) {
  const AccumulatorFormat* const format = destination->format;
  if (destination->plane >= format->planes) return;
#if IS_FLOAT
#if IS_FLOAT32
  const FloatPair pair = isfinite(sum.high) ? exact_sum(sum.high, sum.low) : sum;
  const Promoted parts[2] = {pair.high, pair.low};
#else
  const Promoted parts[2] = {sum, 0};
#endif
  const Promoted leading = parts[0];
  if (leading == 0) return;
  const i32 unit = unit_of(exponent_of(fabs(leading)));
  i64 all_limbs[LIMBS] = {0};
  UNROLL for (i32 i = 0; i < 2; ++i) {
    i32 limbs[LIMBS];
    split(isfinite(leading) ? parts[i] : 0, unit, limbs);
    FOR_EACH_LIMB all_limbs[limb] += limbs[limb];
  }
  const Wide term = joined(all_limbs, LIMBS);
#else
  const i32 unit = 0;
#if PROMOTED_BITS == 32
  const Wide term = widened(sum);
#else
  const Wide term = sum;
#endif
  if (is_zero(term)) return;
#endif
  const Record cell =
      cell_of(destination->accumulator, format, row_of(destination->id_table, key), destination->plane);
#if IS_FLOAT
  note_infinities(cell, format, !(leading > -INFINITY), !(leading < INFINITY));
#endif
  if (check_range(destination->accumulator, format, unit))
    add_exactly(cell, format->sum, term, unit + exponent);
}

#define counted(value) (OMITS_NAN && is_nan(value) ? 0 : (value))

#if IS_FLOAT32

// The rounding errors are added up on their own.
FUNCTION Sum scaled_sum(const LOCAL f32* line, i32 first, i32 last, f32 factor) {
  Sum sum = sum_of(counted(line[first]) * factor);
  _Pragma("unroll 4") for (i32 pixel = first + 1; pixel <= last; ++pixel) {
    const Sum next = exact_sum(sum.high, counted(line[pixel]) * factor);
    sum = float_pair(next.high, sum.low + next.low);
  }
  return sum;
}

// A run so large that it, or a tile's sum with it, might overflow is scaled down and accumulated at once.
FUNCTION Sum sum_of_run(const Destination* destination, Key key, const LOCAL f32* line, i32 first, i32 last) {
  const Sum sum = scaled_sum(line, first, last, 1);
  if (fabs(sum.high) < 0x1p112f && fabs(sum.low) < 0x1p112f) return sum;
  const Sum smaller = scaled_sum(line, first, last, 0x1p-16f);
  if (!isfinite(smaller.high)) return smaller;
  accumulate(destination, key, smaller, 16);
  return sum_of(0);
}

#else

FUNCTION Sum sum_of_run(const Destination* destination, Key key, const LOCAL Promoted* line, i32 first,
                        i32 last) {
  Sum sum = sum_of(0);
  _Pragma("unroll 4") for (i32 pixel = first; pixel <= last; ++pixel) {
    sum = add_sums(sum, sum_of(counted(line[pixel])));
  }
  return sum;
}

#endif
