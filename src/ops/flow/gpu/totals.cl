// How the sums of tiles become costs. Only integer atomics join them, so their order does not matter.
//
// Sums of 8- and 16-bit samples are added to the costs directly. Wider sums are added in two 32-bit halves,
// to `costs` and `lows`, where they cannot wrap. Floating-point sums first become fixed-point: a pass of its
// own finds the exponent of the largest sum that each cost will receive, and keeps it in `peaks`.

#define TOTALS OUT(costs), OUT(lows), OUT(peaks)
#define OPEN_TOTALS \
  OPEN(u64, costs); \
  OPEN(u64, lows);  \
  OPEN(u32, peaks); \
  const Totals totals = {costs, lows, peaks}

typedef struct {
  GLOBAL u64* costs;
  GLOBAL u64* lows;
  GLOBAL u32* peaks;
} Totals;

FUNCTION void add_halves(Totals totals, i64 at, u64 sum) {
  add_to_u64(totals.costs + at, sum >> 32);
  add_to_u64(totals.lows + at, sum & 0xffffffff);
}

#if IS_FLOAT

// A peak is the upper word of a float64. As integers, those of NaN exceed infinity's, which exceeds the rest.
#define INFINITE_PEAK 0x7ff00000u

// A float64 is its significand times 2^(exponent - SIGNIFICAND_BIAS). In fixed point, that of the peak has
// SPARE_BITS below it, which puts it just under 2^63.
#define SIGNIFICAND_BIAS 1075
#define SPARE_BITS 10

FUNCTION i32 exponent_of(u64 bits) { return max((i32)(bits >> 52), 1); }
FUNCTION u64 significand_of(u64 bits) { return bits - ((u64)(exponent_of(bits) - 1) << 52); }

FUNCTION void add_float64_bits(Totals totals, i64 at, u64 bits, bool finds_peaks) {
  if (finds_peaks) {
    atomic_max32(totals.peaks + at, (u32)(bits >> 32) & 0x7fffffff);
  } else if (totals.peaks[at] < INFINITE_PEAK) {
    const i32 below_peak = exponent_of((u64)totals.peaks[at] << 32) - exponent_of(bits);
    add_halves(totals, at, significand_of(bits) << SPARE_BITS >> min(below_peak, 63));
  }
}

#if SUMS_PAIRS
// The float64 nearest to sum × 2^exponent.
FUNCTION u64 float64_bits_of_pair(FloatPair sum, i32 exponent) {
  const u64 high = float64_bits_of_f32(sum.high);
  if (high == 0 || !isfinite(sum.high)) return high;
  const i32 unit = exponent_of(high) - SIGNIFICAND_BIAS;
  return float64_bits_of(significand_of(high) + (i64)ldexp(sum.low, -unit), unit + exponent);
}
#else
FUNCTION void add_to_total(Totals totals, i64 at, Sum sum, bool finds_peaks) {
  add_float64_bits(totals, at, f64_bits(sum), finds_peaks);
}
#endif

// Returns whether the cost fits its type.
FUNCTION bool finish_total(Totals totals, i64 at) {
  const u32 peak = totals.peaks[at];
  // The leading 64 of the total's 96 bits.
  const u64 high = totals.costs[at] + (totals.lows[at] >> 32);
  const i32 dropped = max(32 - leading_zeros64(high), 0);
  const u64 total = high << (32 - dropped) | (totals.lows[at] & 0xffffffff) >> dropped;
  const i32 exponent = exponent_of((u64)peak << 32) - SIGNIFICAND_BIAS - SPARE_BITS + dropped;
#if T_BITS == 64
  const u64 cost = f64_bits(ldexp((f64)total, exponent));  // which may overflow, or be denormal
#else
  const u64 cost = float64_bits_of(total, exponent);
#endif
  totals.costs[at] = peak < INFINITE_PEAK ? cost : peak == INFINITE_PEAK ? FLOAT64_INFINITY : FLOAT64_NAN;
  return true;
}

#elif T_BITS > 16

FUNCTION void add_to_total(Totals totals, i64 at, Sum sum, bool finds_peaks) { add_halves(totals, at, sum); }

FUNCTION bool finish_total(Totals totals, i64 at) {
  const u64 high = totals.costs[at] + (totals.lows[at] >> 32);
  totals.costs[at] = high << 32 | (totals.lows[at] & 0xffffffff);
  return high >> 31 == 0;
}

#else

FUNCTION void add_to_total(Totals totals, i64 at, Sum sum, bool finds_peaks) {
  add_to_u64(totals.costs + at, (u32)sum);
}

#endif

#if T_BITS > 16
KERNEL void flow_finish_costs(i64 first_tile, TOTALS, OUT(overflow), i64 count) {
  OPEN_TOTALS;
  OPEN(u32, overflow);
  const i64 first = (first_tile + group_id()) * GROUP_SIZE * TOTALS_PER_ITEM + local_id();
  for (i32 i = 0; i < TOTALS_PER_ITEM; ++i) {
    const i64 at = first + i * GROUP_SIZE;
    if (at < count && !finish_total(totals, at)) atomic_or32(overflow, 1u);
  }
}
#endif
