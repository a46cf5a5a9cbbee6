// Values as integers of a few limbs, whose sums and products are exact on any device. A float becomes a
// multiple of a power of two, its unit, which is chosen from the largest float that it will be added to.

#define LIMB_BITS 24
#define LIMB_MASK ((1 << LIMB_BITS) - 1)
#define LIMBS (IS_NARROW ? 1 : PROMOTED_BITS / 32 + 1)
#define FOR_EACH_LIMB UNROLL for (i32 limb = 0; limb < LIMBS; ++limb)

#if IS_FLOAT

#define FRACTION_BITS (PROMOTED_BITS == 64 ? 52 : 23)
#define EXPONENT_BIAS (PROMOTED_BITS == 64 ? 1023 : 127)
// The largest float is below 2^FIXED_BITS units.
#define FIXED_BITS (PROMOTED_BITS == 64 ? 62 : 46)

// The biased exponent, or 0 if there is nothing to add.
FUNCTION i32 exponent_of(Promoted magnitude) {
  if (magnitude == 0 || !isfinite(magnitude)) return 0;
  return max((i32)(float_bits(magnitude) >> FRACTION_BITS), 1);
}

// As a power of two. It need be no less than the smallest float.
FUNCTION i32 unit_of(i32 exponent) {
  return exponent == 0 ? 0 : max(exponent - FIXED_BITS, -FRACTION_BITS) + 1 - EXPONENT_BIAS;
}

#else

FUNCTION i32 unit_of(i32 exponent) { return 0; }

#endif

// Whether the sums can take multiples of a unit. If not, the host is told to start again with longer ones.
FUNCTION bool check_range(GLOBAL u64* accumulator, const AccumulatorFormat* format, i32 unit) {
#if IS_FLOAT && PROMOTED_BITS == 64
  if (unit < format->sum.lowest || unit + FIXED_BITS > format->highest) {
    atomic_or32(low_half(accumulator + ACCUMULATOR_OUT_OF_RANGE), 1u);
    return false;
  }
#endif
  return true;
}

// The lowest limb comes first.
FUNCTION void split(Promoted value, i32 unit, i32* limbs) {
#if IS_FLOAT && PROMOTED_BITS == 32
  // Adding this rounds to a whole number and leaves it in the low bits, quicker than a conversion would.
  const f32 rounder = 0x1.8p23f;
  const f32 scaled = value * f32_from_bits((EXPONENT_BIAS - unit - LIMB_BITS) << FRACTION_BITS);
  const f32 rounded = scaled + rounder;
  limbs[1] = (i32)(f32_bits(rounded) - f32_bits(rounder));
  limbs[0] = (i32)rint((scaled - (rounded - rounder)) * (1 << LIMB_BITS));
#else
#if IS_FLOAT
  // In two steps, as one factor might overflow.
  const i64 whole = (i64)(value * f64_from_bits((u64)(EXPONENT_BIAS - unit / 2) << FRACTION_BITS) *
                          f64_from_bits((u64)(EXPONENT_BIAS - (unit - unit / 2)) << FRACTION_BITS));
#else
  const Promoted whole = value;
#endif
  FOR_EACH_LIMB limbs[limb] = (i32)(whole >> limb * LIMB_BITS) & (limb + 1 < LIMBS ? LIMB_MASK : -1);
#endif
}

// The number that has these limbs, which may be of any size.
FUNCTION Wide joined(const i64* limbs, i32 count) {
  Wide number = widened(0);
  UNROLL for (i32 limb = 0; limb < count; ++limb) {
    number = wide_sum(number, shifted_left(widened(limbs[limb]), limb * LIMB_BITS));
  }
  return number;
}
