// Reads and writes float64 with integer arithmetic alone.

#define FLOAT64_SIGN ((u64)1 << 63)
#define FLOAT64_INFINITY ((u64)0x7ff << 52)
#define FLOAT64_NAN ((u64)0xfff << 51)

FUNCTION i32 leading_zeros64(u64 bits) {
  const u32 high = (u32)(bits >> 32);
  return high != 0 ? leading_zeros32(high) : 32 + leading_zeros32((u32)bits);
}

// The float64 nearest to magnitude × 2^exponent, but 0 for a denormal one.
FUNCTION u64 float64_bits_of(u64 magnitude, i32 exponent) {
  const i32 zeros = leading_zeros64(magnitude);
  const i32 biased_exponent = exponent + 63 - zeros + 1023;
  if (magnitude == 0 || biased_exponent < 1) return 0;
  if (biased_exponent >= 0x7ff) return FLOAT64_INFINITY;
  const u64 normalised = magnitude << zeros;
  const u64 kept = normalised >> 11;
  const bool rounds_up = (normalised & 0x7ff) + (kept & 1) > 0x400;
  // The leading bit, and a carry out of the rounding, add to the exponent.
  return ((u64)(biased_exponent - 1) << 52) + kept + rounds_up;
}

FUNCTION u64 float64_bits_of_i64(i64 value, i32 exponent) {
  return value < 0 ? FLOAT64_SIGN | float64_bits_of(0 - (u64)value, exponent)
                   : float64_bits_of(value, exponent);
}

// For value × 2^scale.
FUNCTION u64 float64_bits_of_scaled(f32 value, i32 scale) {
  const u32 bits = f32_bits(value);
  const i32 exponent = bits >> 23 & 0xff;
  const u32 fraction = bits & 0x7fffff;
  const u64 sign = (u64)(bits >> 31) << 63;
  if (exponent == 0xff) return fraction != 0 ? FLOAT64_NAN : sign | FLOAT64_INFINITY;
  return sign |
         float64_bits_of(exponent != 0 ? fraction | 0x800000 : fraction, max(exponent, 1) - 150 + scale);
}

FUNCTION u64 float64_bits_of_f32(f32 value) { return float64_bits_of_scaled(value, 0); }

FUNCTION i32 float64_exponent(u64 bits) { return (i32)(bits >> 52 & 0x7ff) - 1023; }

// With its leading bit. Denormal numbers count as 0.
FUNCTION u64 float64_significand(u64 bits) {
  const u64 leading_bit = (u64)1 << 52;
  return (bits & FLOAT64_INFINITY) != 0 ? (bits & (leading_bit - 1)) | leading_bit : 0;
}

// A finite float64 times 2^scale.
FUNCTION f32 f32_of_float64_bits(u64 bits, i32 scale) {
  const f32 magnitude = ldexp((f32)float64_significand(bits), float64_exponent(bits) - 52 + scale);
  return (bits & FLOAT64_SIGN) != 0 ? -magnitude : magnitude;
}
