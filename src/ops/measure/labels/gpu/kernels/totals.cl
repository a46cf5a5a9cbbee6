// Reads an accumulator's sums, and rounds them to floats, with integers alone.

#define MANTISSA_BITS 127

// mantissa × 2^exponent
typedef struct {
  Wide mantissa;
  i32 exponent;
} WideFloat;

FUNCTION WideFloat wide_float(Wide mantissa, i32 exponent) {
  const WideFloat number = {mantissa, exponent};
  return number;
}

// The leading bits of a sum. That of integers of up to 64 bits is exact, with an exponent of 0.
FUNCTION WideFloat total_of(Record record, FixedPoint field) {
  Wide total = widened(0);
  i32 exponent = field.lowest;
  NO_UNROLL for (i32 digit = field.digits - 1; digit >= 0; --digit) {
    const i64 word = (i64)*word_of(record, field.word + digit);
    if (word == 0 && digit > 0) continue;
    const i32 own_exponent = field.lowest + digit * DIGIT_BITS;
    if (is_zero(total)) exponent = own_exponent;
    // Two bits are left for carries.
    const i32 shift =
        clamp(MANTISSA_BITS - 2 - wide_bit_width(wide_magnitude(total)), 0, exponent - own_exponent);
    exponent -= shift;
    total = wide_sum(shifted_left(total, shift), widened(word >> min(exponent - own_exponent, 63)));
  }
  return wide_float(total, exponent);
}

// The bits of the nearest float, of a type with this width and fraction.
FUNCTION u64 nearest_float(WideFloat number, i32 width, i32 fraction_bits) {
  if (is_zero(number.mantissa)) return 0;
  const i32 special_exponent = (1 << (width - 1 - fraction_bits)) - 1;
  const i32 least_unit = 1 - special_exponent / 2 - fraction_bits;
  const Wide magnitude = wide_magnitude(number.mantissa);
  const i32 unit = max(number.exponent + wide_bit_width(magnitude) - 1 - fraction_bits, least_unit);
  // The leading bit, and a carry out of the rounding, add to the exponent.
  const u64 bits = ((u64)min(unit - least_unit, special_exponent) << fraction_bits) +
                   rounded_shift(magnitude, unit - number.exponent);
  return min(bits, (u64)special_exponent << fraction_bits) | (u64)is_negative(number.mantissa) << (width - 1);
}

FUNCTION u64 nearest_float64(WideFloat number) { return nearest_float(number, 64, 52); }

// To the precision of float64, but not its range.
FUNCTION WideFloat rounded_to_53_bits(WideFloat number) {
  const Wide magnitude = wide_magnitude(number.mantissa);
  const i32 dropped = wide_bit_width(magnitude) - 53;
  const i64 kept = (i64)rounded_shift(magnitude, dropped);
  return wide_float(widened(is_negative(number.mantissa) ? -kept : kept), number.exponent + dropped);
}

FUNCTION u64 word_or_zero(Record record, i32 word) { return word == NO_WORD ? 0 : *word_of(record, word); }

// The bits of a sum that has infinities, in such a type.
FUNCTION u64 non_finite_float(u64 infinities, i32 width, i32 fraction_bits) {
  const u64 sign = (u64)1 << (width - 1);
  const u64 infinity = sign - ((u64)1 << fraction_bits);
  if (infinities == HAS_PLUS_INFINITY) return infinity;
  return infinity | (infinities == HAS_MINUS_INFINITY ? sign : (u64)1 << (fraction_bits - 1));
}
