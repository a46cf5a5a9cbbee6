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
  atomic_add64(totals.costs + at, sum >> 32);
  atomic_add64(totals.lows + at, sum & 0xffffffff);
}

#if IS_FLOAT

// A peak is the upper word of a float64. As integers, those of NaN exceed infinity's, which exceeds the rest.
#define INFINITE_PEAK 0x7ff00000u

// The power of two that puts a sum with this peak just below 2^63.
FUNCTION i32 fixed_point_shift(u32 peak) { return 62 + 1023 - (i32)(peak >> 20); }

FUNCTION void add_to_total(Totals totals, i64 at, Sum sum, bool finds_peaks) {
  if (finds_peaks) {
    atomic_max32(totals.peaks + at, (u32)(f64_bits(sum) >> 32) & 0x7fffffff);
  } else if (totals.peaks[at] < INFINITE_PEAK) {
    add_halves(totals, at, (u64)ldexp(sum, fixed_point_shift(totals.peaks[at])));
  }
}

// Returns whether the cost fits its type.
FUNCTION bool finish_total(Totals totals, i64 at) {
  const u32 peak = totals.peaks[at];
  const f64 cost = ldexp((f64)totals.costs[at] * 0x1p32 + (f64)totals.lows[at], -fixed_point_shift(peak));
  totals.costs[at] = f64_bits(peak < INFINITE_PEAK ? cost : peak == INFINITE_PEAK ? INFINITY : NAN);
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
  atomic_add64(totals.costs + at, (u64)sum);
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
