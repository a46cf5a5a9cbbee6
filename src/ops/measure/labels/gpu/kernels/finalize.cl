// Turns a ledger into results, with one work-item for each.

// A number with twice the precision of float64.
typedef struct {
  f64 high;
  f64 low;
} Precise;

// The leading digit may be 2^1024 in a finite total, so a total with digits from HIGH_EXPONENT up is
// gathered HEADROOM_BITS lower.
#define HIGH_EXPONENT 960
#define HEADROOM_BITS 128

FUNCTION Precise plus(Precise sum, f64 term) {
  const f64 high = sum.high + term;
  const f64 from_term = high - sum.high;
  const Precise result = {high, sum.low + ((sum.high - (high - from_term)) + (term - from_term))};
  return result;
}

FUNCTION Precise times_power_of_two(Precise number, i32 exponent) {
  const Precise result = {ldexp(number.high, exponent), ldexp(number.low, exponent)};
  return result;
}

FUNCTION Precise plus_digit(Precise sum, i64 digit, i32 exponent, i32* headroom) {
  if (digit == 0) return sum;
  if (exponent >= HIGH_EXPONENT && *headroom == 0) {
    *headroom = HEADROOM_BITS;
    sum = times_power_of_two(sum, -HEADROOM_BITS);
  }
  return plus(sum, ldexp((f64)digit, exponent - *headroom));
}

FUNCTION Precise total_of(Record record, Window window) {
  Precise sum = {0, 0};
  if (window.word == NO_WORD) return sum;
  // Carries go to the nearest, so the leading digit outweighs the others whatever the sign.
  i64 carry = 0;
  i32 headroom = 0;
  _Pragma("unroll 4") for (i32 digit = 0; digit < window.digits; ++digit) {
    const i64 whole = carry + (i64)*word_of(record, window.word + 1 + digit);
    carry = (whole + ((i64)1 << (DIGIT_BITS - 1))) >> DIGIT_BITS;
    sum = plus_digit(sum, whole - carry * ((i64)1 << DIGIT_BITS), window.lowest + digit * DIGIT_BITS,
                     &headroom);
  }
  sum = plus_digit(sum, carry, window.lowest + window.digits * DIGIT_BITS, &headroom);
  if (headroom != 0) {
    const Precise high = {sum.high, 0};
    sum = times_power_of_two(plus(high, sum.low), headroom);
  }
  const u64 flags = *word_of(record, window.word);
  if (flags != 0)
    sum.high = (flags & HAS_PLUS_INFINITY ? INFINITY : 0) - (flags & HAS_MINUS_INFINITY ? INFINITY : 0);
  if (!isfinite(sum.high)) sum.low = 0;
  return sum;
}

FUNCTION f64 rounded(Precise number) { return number.high + number.low; }

FUNCTION u64 word_or_zero(Record record, i32 word, i32 further) {
  return word == NO_WORD ? 0 : *word_of(record, word + further);
}

FUNCTION f64 remainder_of(Precise sum, f64 count, f64 mean) { return fma(-count, mean, sum.high) + sum.low; }

// The second is squares - sum² / count, where the two may agree in most of their bits.
FUNCTION struct Powers powers_about_mean(Precise sum, Precise squares, f64 count) {
  struct Powers powers = {0, 0, 0};
  if (count == 0) return powers;
  const f64 rough_mean = sum.high / count;
  const f64 mean = rough_mean + remainder_of(sum, count, rough_mean) / count;
  powers.shift = mean;
  powers.first = remainder_of(sum, count, mean);
  const f64 second = fma(-mean, sum.high, squares.high) + (squares.low - mean * (sum.low + powers.first));
  const f64 rounding_noise = ldexp(squares.high, -100);
  powers.second = second < rounding_noise && isfinite(rounding_noise) ? 0 : second;
  return powers;
}

// Without `sources`, each row is its own. `sums` has `row_step` planes, of which the ledger holds the first.
// `rough_sums` has the same layout; see SumTargets.
KERNEL void settle_sums(i64 first_tile, INOUT(ledger), LedgerLayout layout, IN(sources), i32 has_sources,
                        i64 rows, i32 propagates_nan, i32 is_unsigned, OUT(sums), OUT(rough_sums),
                        i32 has_rough_sums, i64 row_step) {
  OPEN(u64, ledger);
  OPEN(const i32, sources);
  OPEN(u64, sums);
  OPEN(f64, rough_sums);
  const i64 index = (first_tile + group_id()) * GROUP_SIZE + local_id();
  const i64 row = index / layout.planes;
  const i64 plane = index - row * layout.planes;
  if (row >= rows) return;

  const i64 source = has_sources ? sources[row] : row;
  u64 result = 0;
  f64 sum = 0;
  if (source >= 0) {
    const Record cell = cell_of(ledger, &layout, source, plane);
    sum = rounded(total_of(cell, layout.sum));
    if (layout.wrapped == NO_WORD) {
      const bool is_spoilt = propagates_nan && word_or_zero(cell, layout.missing, 0) != 0;
      result = f64_bits(is_spoilt || sum != sum ? (f64)NAN : sum);
    } else {
      result = *word_of(cell, layout.wrapped);
      const f64 unwrapped = is_unsigned ? (f64)result : (f64)(i64)result;
      if (layout.sum.word == NO_WORD) sum = unwrapped;
      if (!has_rough_sums && fabs(sum - unwrapped) > (f64)((u64)1 << 62))
        atomic_max64(ledger + LEDGER_OVERFLOWED, ~(u64)row);
    }
  }
  sums[row * row_step + plane] = result;
  if (has_rough_sums) rough_sums[row * row_step + plane] = sum;
}

// `own_axes` has four bits for each axis of the ledger, which say what axis of the labels that is.
// `targets` gives each row of the ledger its row in the results, if it has one. Without it, they are the
// same.
KERNEL void settle_tallies(i64 first_tile, INOUT(ledger), LedgerLayout layout, IN(targets), i32 has_targets,
                           u32 own_axes, OUT(tallies), OUT(positions), OUT(spans), OUT(moments)) {
  OPEN(u64, ledger);
  OPEN(const i32, targets);
  OPEN(struct Tally, tallies);
  OPEN(struct Positions, positions);
  OPEN(struct Span, spans);
  OPEN(f64, moments);
  const i64 item = (first_tile + group_id()) * GROUP_SIZE + local_id();
  const i64 row = item / layout.planes;
  const i64 plane = item - row * layout.planes;
  if (row >= layout.rows) return;
  const i64 target = has_targets ? targets[row] : row;
  if (target < 0) return;
  const i64 index = target * layout.planes + plane;

  const Record cell = cell_of(ledger, &layout, row, plane);
  const Precise sum = total_of(cell, layout.sum);
  struct Tally tally;
  tally.count = *word_of(cell, layout.count);
  tally.valid = tally.count - word_or_zero(cell, layout.missing, 0);
  tally.sum = rounded(sum);
  tally.wrapped = word_or_zero(cell, layout.wrapped, 0);
  tally.powers = powers_about_mean(sum, total_of(cell, layout.squares), (f64)tally.valid);
  tally.least = ~word_or_zero(cell, layout.extremes, 0);
  tally.greatest = word_or_zero(cell, layout.extremes, 1);
  tallies[index] = tally;

  if (layout.positions != NO_WORD) {
    positions[index].least = ~*word_of(cell, layout.positions);
    positions[index].greatest = ~*word_of(cell, layout.positions + 1);
    positions[index].nan = ~*word_of(cell, layout.positions + 2);
  }
  for (i32 axis = 0; axis < layout.rank; ++axis) {
    const i32 own_axis = own_axes >> 4 * axis & 15;
    if (layout.moments.word != NO_WORD)
      moments[index * layout.rank + own_axis] = rounded(total_of(cell, moment_window(&layout, axis)));
    if (layout.bounds != NO_WORD && plane == 0) {
      const Record region = region_of(ledger, &layout, row, axis);
      GLOBAL struct Span* const span = spans + target * layout.rank + own_axis;
      span->coordinate_sum = rounded(total_of(region, layout.coordinates));
      span->start = ~*word_of(region, layout.bounds);
      span->stop = *word_of(region, layout.bounds + 1);
    }
  }
}
