// Shared by host code and kernels. A sort key is an unsigned integer whose order is that of the values. Work
// that only compares can then be written once for each width, and needs no floating-point unit.
//
// Key is an unsigned type that holds a sample's bits. Kernels define it, and the host deduces it.

/// How the samples of one type become keys.
typedef struct {
  /// The sign bit of any signed type, or 0.
  u64 sign;
  /// For a float, its sign bit, all the other bits, and those of infinity. Otherwise 0.
  u64 float_sign, magnitude, infinity;
  /// The last key. For a bool that is 1, although its bytes may be higher.
  u64 last;
} KeyRule;

/// Floats count away from zero in both directions. This makes them count upwards, and undoes itself.
/// A float must fill the Key, here and in the next two.
FUNCTION Key with_negatives_reversed(Key bits, const KeyRule* rule) {
  if (sizeof(Key) < sizeof(f32)) return bits;
  return (Key)(bits ^ ((0 - (bits >> (8 * sizeof(Key) - 1))) & (Key)rule->magnitude));
}

/// -0 comes just before +0, and each NaN beyond the infinity of its sign.
FUNCTION Key key_of_bits(Key bits, const KeyRule* rule) {
  return (Key)(with_negatives_reversed(bits, rule) ^ (Key)rule->sign);
}

FUNCTION Key bits_of_key(Key key, const KeyRule* rule) {
  return with_negatives_reversed((Key)(key ^ (Key)rule->sign), rule);
}

/// Gives equal values one key: both zeros, and all true bytes. So it cannot be undone.
FUNCTION Key key_of_value(Key bits, const KeyRule* rule) {
  const bool is_negative_float = (bits & (Key)rule->float_sign) != 0;
  const Key key = (Key)(is_negative_float ? (Key)(2 * rule->float_sign) - bits : bits ^ (Key)rule->sign);
  return key < (Key)rule->last ? key : (Key)rule->last;
}

FUNCTION bool is_nan_bits(Key bits, const KeyRule* rule) {
  return (bits & (Key)rule->magnitude) > (Key)rule->infinity;
}
