// A number as the sum of two float32, which gives about 47 bits within float32's range (Dekker, 1971). If a
// term is not finite, or a result overflows, the pair is NaN or infinite, and does not say which it should
// be.

typedef struct {
  f32 high;
  f32 low;
} FloatPair;

FUNCTION FloatPair float_pair(f32 high, f32 low) {
  const FloatPair pair = {high, low};
  return pair;
}

FUNCTION FloatPair exact_sum(f32 a, f32 b) {
  const f32 sum = a + b;
  const f32 from_b = sum - a;
  return float_pair(sum, (a - (sum - from_b)) + (b - from_b));
}

// The error is within 2^-46 of |a| + |b|.
FUNCTION FloatPair add_pairs(FloatPair a, FloatPair b) {
  const FloatPair highs = exact_sum(a.high, b.high);
  const f32 rest = highs.low + (a.low + b.low);
  const f32 high = highs.high + rest;
  return float_pair(high, rest - (high - highs.high));
}
