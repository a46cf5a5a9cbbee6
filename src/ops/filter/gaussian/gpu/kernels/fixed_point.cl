// The Gaussian in 64-bit fixed point: a value stands for itself times 2^exponent. A work-item has one sample.

#define own_index() ((first_tile + group_id()) * GROUP_SIZE + local_id())
#define FULL_WEIGHT ((i64)1 << FIXED_VALUE_BITS)

FUNCTION i64 fixed_point_of(Source sample, i32 exponent) {
#if SOURCE_IS_FLOAT
  const i32 spare_bits = FIXED_VALUE_BITS - 53;
  const i32 shift = clamp(exponent + 52 + spare_bits - float64_exponent(sample), 0, 63);
  const i64 magnitude = (i64)(float64_significand(sample) << spare_bits >> shift);
  return (sample & FLOAT64_SIGN) != 0 ? -magnitude : magnitude;
#else
  if (exponent <= 0) return (i64)((u64)(SOURCE_IS_BOOL ? sample != 0 : sample) << -exponent);
  // The last bit tells whether any were dropped, so that the value rounds to float64 as the sample does.
  return (i64)(sample >> exponent) | ((sample & ((1 << exponent) - 1)) != 0);
#endif
}

// With a mask, `weights` receives what the sums will be divided by.
KERNEL void to_fixed_point(i64 first_tile, IN(samples), IN(mask), OUT(sums), OUT(weights), i64 count,
                           i32 exponent, i32 has_mask) {
  OPEN(const Source, samples);
  OPEN(const u8, mask);
  OPEN(i64, sums);
  OPEN(i64, weights);
  const i64 i = own_index();
  if (i >= count) return;
  const bool counts = has_mask == 0 || mask[i] != 0;
  sums[i] = counts ? fixed_point_of(samples[i], exponent) : 0;
  if (has_mask != 0) weights[i] = counts ? FULL_WEIGHT : 0;
}

FUNCTION i64 weighted(i64 value, i64 weight) {
  const u64 wide = (u64)value << (64 - FIXED_WEIGHT_BITS);
  return (i64)(high_product64(wide, (u64)weight) - (value < 0 ? (u64)weight : 0) - (weight < 0 ? wide : 0));
}

// The taps weigh differences from the middle sample, so flat ground stays exactly flat.
KERNEL void convolve_fixed_point(i64 first_tile, IN(from), INOUT(to), IN(taps), FixedPass pass) {
  OPEN(const i64, from);
  OPEN(i64, to);
  OPEN(const i64, taps);
  const i64 i = own_index();
  if (i >= pass.count) return;
  const i64 place = i / pass.stride % pass.line.length;
  const GLOBAL i64* const line = from + (i - place * pass.stride);
  const i64 middle = from[i];
  i64 sum = pass.first_tap == 0 ? weighted(middle, pass.gain) : to[i];
  for (i64 tap = pass.first_tap; tap < pass.end_tap; ++tap) {
    const i64 position = place + tap - pass.radius;
    const i64 value = is_constant_at(&pass.line, position)
                          ? pass.outside
                          : line[repeated_anywhere(&pass.line, position) * pass.stride];
    sum += weighted(value - middle, taps[tap]);
  }
  to[i] = sum;
}

// FULL_WEIGHT × sum / weight by long division, for a quotient of at most FULL_WEIGHT.
FUNCTION i64 mean_of(i64 sum, i64 weight) {
  i64 rest = min(max(sum, -sum), weight);
  i64 quotient = 0;
  for (i32 bit = 0; bit <= FIXED_VALUE_BITS && weight > 0; ++bit) {
    quotient = 2 * quotient + (rest >= weight);
    rest = 2 * (rest >= weight ? rest - weight : rest);
  }
  return sum < 0 ? -quotient : quotient;
}

// Turns sums into means, and keeps those within the range of the samples.
KERNEL void bound_fixed_point(i64 first_tile, INOUT(sums), IN(weights), IN(mask), i64 count, i64 low,
                              i64 high, i32 has_mask) {
  OPEN(i64, sums);
  OPEN(const i64, weights);
  OPEN(const u8, mask);
  const i64 i = own_index();
  if (i >= count) return;
  const i64 mean = has_mask != 0 ? mean_of(sums[i], weights[i]) : sums[i];
  sums[i] = has_mask != 0 && mask[i] == 0 ? 0 : clamp(mean, low, high);
}

// To the nearest whole number, half to even, modulo 2^64.
FUNCTION u64 rounded(i64 value, i32 exponent) {
  if (exponent >= 0) return exponent < 64 ? (u64)value << exponent : 0;
  if (exponent < -FIXED_WEIGHT_BITS) return 0;
  const i64 nearly_half = ((i64)1 << (-exponent - 1)) - 1;
  return (u64)((value + nearly_half + (value >> -exponent & 1)) >> -exponent);
}

// Target is the unsigned type as wide as a result.
KERNEL void from_fixed_point(i64 first_tile, IN(values), OUT(results), i64 count, i32 exponent,
                             i32 is_float) {
  OPEN(const i64, values);
  OPEN(Target, results);
  const i64 i = own_index();
  if (i >= count) return;
  const u64 float_bits = sizeof(Target) == 4 ? f32_bits(ldexp((f32)values[i], exponent))
                                             : float64_bits_of_i64(values[i], exponent);
  results[i] = (Target)(is_float != 0 ? float_bits : rounded(values[i], exponent));
}
