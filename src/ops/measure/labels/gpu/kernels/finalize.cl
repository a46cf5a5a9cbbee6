// Turns an accumulator into results, with one work-item for each.

// A number with twice the precision of float64.
typedef struct {
  f64 high;
  f64 low;
} DoubleDouble;

// The leading digit may be 2^1024 in a finite total, so a total with digits from HIGH_EXPONENT up is
// gathered HEADROOM_BITS lower.
#define HIGH_EXPONENT 960
#define HEADROOM_BITS 128

FUNCTION DoubleDouble plus(DoubleDouble sum, f64 term) {
  const f64 high = sum.high + term;
  const f64 from_term = high - sum.high;
  const DoubleDouble result = {high, sum.low + ((sum.high - (high - from_term)) + (term - from_term))};
  return result;
}

FUNCTION DoubleDouble times_power_of_two(DoubleDouble number, i32 exponent) {
  const DoubleDouble result = {ldexp(number.high, exponent), ldexp(number.low, exponent)};
  return result;
}

FUNCTION DoubleDouble plus_digit(DoubleDouble sum, i64 digit, i32 exponent, i32* headroom) {
  if (digit == 0) return sum;
  if (exponent >= HIGH_EXPONENT && *headroom == 0) {
    *headroom = HEADROOM_BITS;
    sum = times_power_of_two(sum, -HEADROOM_BITS);
  }
  return plus(sum, ldexp((f64)digit, exponent - *headroom));
}

FUNCTION DoubleDouble total_of(Record record, FixedPoint field) {
  DoubleDouble sum = {0, 0};
  if (field.word == NO_WORD) return sum;
  // Carries go to the nearest, so the leading digit outweighs the others whatever the sign.
  i64 carry = 0;
  i32 headroom = 0;
  NO_UNROLL for (i32 digit = 0; digit < field.digits; ++digit) {
    const i64 whole = carry + (i64)*word_of(record, field.word + 1 + digit);
    carry = (whole + ((i64)1 << (DIGIT_BITS - 1))) >> DIGIT_BITS;
    sum =
        plus_digit(sum, whole - carry * ((i64)1 << DIGIT_BITS), field.lowest + digit * DIGIT_BITS, &headroom);
  }
  sum = plus_digit(sum, carry, field.lowest + field.digits * DIGIT_BITS, &headroom);
  if (headroom != 0) {
    const DoubleDouble high = {sum.high, 0};
    sum = times_power_of_two(plus(high, sum.low), headroom);
  }
  const u64 flags = *word_of(record, field.word);
  if (flags != 0)
    sum.high = (flags & HAS_PLUS_INFINITY ? INFINITY : 0) - (flags & HAS_MINUS_INFINITY ? INFINITY : 0);
  if (!isfinite(sum.high)) sum.low = 0;
  return sum;
}

FUNCTION f64 rounded(DoubleDouble number) { return number.high + number.low; }

FUNCTION u64 word_or_zero(Record record, i32 word, i32 further) {
  return word == NO_WORD ? 0 : *word_of(record, word + further);
}

// Integers that cannot overflow have only their wrapped sum.
FUNCTION DoubleDouble sum_in(Record cell, const AccumulatorFormat* format) {
  if (format->sum.word != NO_WORD) return total_of(cell, format->sum);
  const i64 wrapped = (i64)word_or_zero(cell, format->wrapped, 0);
  const DoubleDouble high = {(f64)(wrapped >> 32) * 0x1p32, 0};
  return plus(high, (f64)(u32)wrapped);
}

FUNCTION f64 remainder_of(DoubleDouble sum, f64 count, f64 mean) {
  return fma(-count, mean, sum.high) + sum.low;
}

// The second is squares - sum² / count, where the two may agree in most of their bits.
FUNCTION struct ShiftedSums shifted_to_mean(DoubleDouble sum, DoubleDouble squares, f64 count) {
  struct ShiftedSums shifted = {0, 0, 0};
  if (count == 0) return shifted;
  const f64 rough_mean = sum.high / count;
  const f64 mean = rough_mean + remainder_of(sum, count, rough_mean) / count;
  shifted.shift = mean;
  shifted.first = remainder_of(sum, count, mean);
  const f64 second = fma(-mean, sum.high, squares.high) + (squares.low - mean * (sum.low + shifted.first));
  const f64 rounding_noise = ldexp(squares.high, -100);
  shifted.second = second < rounding_noise && isfinite(rounding_noise) ? 0 : second;
  return shifted;
}

// Without `sources`, each row is its own. `sums` has `row_step` planes, of which the accumulator holds the
// first. They are floats of `float_bits`, or integers if that is 0. `float_sums` has the same layout; see
// SumTargets.
KERNEL void finalize_sums(i64 first_tile, INOUT(accumulator), AccumulatorFormat format, IN(sources),
                          i32 has_sources, i64 rows, i32 propagates_nan, i32 is_unsigned, OUT(sums),
                          i32 float_bits, OUT(float_sums), i32 has_float_sums, i64 row_step) {
  OPEN(u64, accumulator);
  OPEN(const i32, sources);
  OPEN(u8, sums);
  OPEN(f64, float_sums);
  const i64 index = (first_tile + group_id()) * GROUP_SIZE + local_id();
  const i64 row = index / format.planes;
  const i64 plane = index - row * format.planes;
  if (row >= rows) return;

  const i64 source = has_sources ? sources[row] : row;
  u64 wrapped = 0;
  f64 sum = 0;
  if (source >= 0) {
    const Record cell = cell_of(accumulator, &format, source, plane);
    wrapped = word_or_zero(cell, format.wrapped, 0);
    sum = rounded(sum_in(cell, &format));
    if (sum != sum || (propagates_nan && word_or_zero(cell, format.missing, 0) != 0)) sum = NAN;
  }
  if (format.wrapped != NO_WORD) {
    if (!has_overflowed(wrapped, sum, is_unsigned)) {
      sum = unwrapped(wrapped, is_unsigned);
    } else if (float_bits == 0 && !has_float_sums) {
      atomic_max64(accumulator + ACCUMULATOR_OVERFLOWED, ~(u64)row);
    }
  }
  const i64 target = row * row_step + plane;
  if (float_bits == 32) {
    ((GLOBAL f32*)sums)[target] = (f32)sum;
  } else {
    ((GLOBAL u64*)sums)[target] = float_bits == 0 ? wrapped : f64_bits(sum);
  }
  if (has_float_sums) float_sums[target] = sum;
}

// `targets` gives each row of the accumulator its row in the results, if it has one. Without it, they are the
// same.
KERNEL void finalize_stats(i64 first_tile, INOUT(accumulator), AccumulatorFormat format, IN(targets),
                           i32 has_targets, OUT(cells), OUT(positions), OUT(moments), OUT(coordinates),
                           OUT(products)) {
  OPEN(u64, accumulator);
  OPEN(const i32, targets);
  OPEN(struct CellStats, cells);
  OPEN(struct Positions, positions);
  OPEN(f64, moments);
  OPEN(struct CoordinateStats, coordinates);
  OPEN(u64, products);
  const i64 item = (first_tile + group_id()) * GROUP_SIZE + local_id();
  const i64 row = item / format.planes;
  const i64 plane = item - row * format.planes;
  if (row >= format.rows) return;
  const i64 target = has_targets ? targets[row] : row;
  if (target < 0) return;
  const i64 index = target * format.planes + plane;

  const Record cell = cell_of(accumulator, &format, row, plane);
  const DoubleDouble sum = sum_in(cell, &format);
  struct CellStats stats;
  stats.count = *word_of(cell, format.count);
  stats.valid = stats.count - word_or_zero(cell, format.missing, 0);
  stats.sum = rounded(sum);
  stats.wrapped = word_or_zero(cell, format.wrapped, 0);
  stats.shifted = shifted_to_mean(sum, total_of(cell, format.squares), (f64)stats.valid);
  stats.least = ~word_or_zero(cell, format.extremes, 0);
  stats.greatest = word_or_zero(cell, format.extremes, 1);
  cells[index] = stats;
  if (format.positions != NO_WORD) {
    positions[index].least = ~*word_of(cell, format.positions);
    positions[index].greatest = ~*word_of(cell, format.positions + 1);
    positions[index].nan = ~*word_of(cell, format.positions + 2);
  }
  NO_UNROLL for (i32 axis = 0; format.moments.word != NO_WORD && axis < format.rank; ++axis)
      moments[index * format.rank + axis] = rounded(total_of(cell, moment_field(&format, axis)));

  if (plane != 0 || format.coordinates == NO_WORD) return;
  const GLOBAL u64* const record = row_record_of(accumulator, &format, row);
  NO_UNROLL for (i32 axis = 0; axis < format.rank; ++axis) {
    const GLOBAL u64* const words = record + format.coordinates + axis * AXIS_WORDS;
    GLOBAL struct CoordinateStats* const on_axis = coordinates + target * format.rank + axis;
    on_axis->sum.low = words[AXIS_SUM];
    on_axis->sum.high = words[AXIS_SUM + 1];
    on_axis->start = ~words[AXIS_START];
    on_axis->stop = words[AXIS_STOP];
  }
  const i32 product_words = format.products == NO_WORD ? 0 : 2 * pair_of(0, format.rank);
  NO_UNROLL for (i32 i = 0; i < product_words; ++i) products[target * product_words + i] =
      record[format.products + i];
}
