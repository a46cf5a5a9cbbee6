// Shared by host code and kernels: integers of 128 bits.

/// In two's complement.
struct Wide {
  u64 low;
  u64 high;
};

FUNCTION struct Wide wide_of(u64 low, u64 high) {
  const struct Wide result = {low, high};
  return result;
}

FUNCTION struct Wide widened(i64 number) { return wide_of((u64)number, (u64)(number >> 63)); }
FUNCTION bool is_zero(struct Wide a) { return (a.low | a.high) == 0; }
FUNCTION bool is_negative(struct Wide a) { return (i64)a.high < 0; }

FUNCTION struct Wide wide_sum(struct Wide a, struct Wide b) {
  return wide_of(a.low + b.low, a.high + b.high + (a.low + b.low < a.low ? 1 : 0));
}

FUNCTION struct Wide wide_negation(struct Wide a) {
  return wide_of(0 - a.low, ~a.high + (a.low == 0 ? 1 : 0));
}

FUNCTION struct Wide wide_magnitude(struct Wide a) { return is_negative(a) ? wide_negation(a) : a; }

FUNCTION struct Wide wide_product(struct Wide a, i64 b) {
  return wide_of(a.low * (u64)b, a.high * (u64)b + high_product64(a.low, (u64)b) - (b < 0 ? a.low : 0));
}

/// By fewer than 128 bits.
FUNCTION struct Wide shifted_left(struct Wide a, i32 bits) {
  if (bits >= 64) return wide_of(0, a.low << (bits - 64));
  return wide_of(a.low << bits, a.high << bits | a.low >> 1 >> (63 - bits));
}

/// Rounds down.
FUNCTION struct Wide shifted_right(struct Wide a, i32 bits) {
  if (bits >= 64) return widened((i64)a.high >> (bits < 128 ? bits - 64 : 63));
  return wide_of(a.low >> bits | a.high << 1 << (63 - bits), (u64)((i64)a.high >> bits));
}

FUNCTION i32 bit_width64(u64 bits) {
  return bits >> 32 != 0 ? 64 - leading_zeros32((u32)(bits >> 32)) : 32 - leading_zeros32((u32)bits);
}

FUNCTION i32 wide_bit_width(struct Wide magnitude) {
  return magnitude.high != 0 ? 64 + bit_width64(magnitude.high) : bit_width64(magnitude.low);
}

/// The nearest whole number to magnitude / 2^dropped, or the even one on a tie. It must fit the result.
FUNCTION u64 rounded_shift(struct Wide magnitude, i32 dropped) {
  if (dropped <= 0) return magnitude.low << -dropped;
  if (dropped >= 128) return 0;
  const u64 kept = shifted_right(magnitude, dropped).low;
  const struct Wide rest = shifted_left(magnitude, 128 - dropped);
  const bool is_past_half = is_negative(rest) && (rest.high << 1 | rest.low | (kept & 1)) != 0;
  return kept + (is_past_half ? 1 : 0);
}
