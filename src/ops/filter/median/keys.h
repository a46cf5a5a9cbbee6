// Shared by host code and kernels. Samples are compared as keys: unsigned integers of their own size, in the
// same order. So one routine serves all the types of a size, and float64 needs no floating-point unit.

typedef struct {
  i64 bytes;
  u64 sign_bit;
  /// The bits that differ between a sample and its key, when its sign bit is clear and when it is set.
  u64 flip, negative_flip;
  /// The highest byte that is a value of its own, or the highest magnitude that is not NaN.
  u64 ceiling;
  /// The key of every NaN, which is above all others; 0 if the type has none.
  u64 nan;
  /// The key beyond a constant border.
  u64 fill;
} KeyCode;

FUNCTION Key to_key(Key sample, const KeyCode* code) {
  const Key sign_bit = (Key)code->sign_bit;
  const Key ceiling = (Key)code->ceiling;
  if (sizeof(Key) == 1) return (Key)((sample < ceiling ? sample : ceiling) ^ (Key)code->flip);
  if (sizeof(Key) == 2) return (Key)(sample ^ (Key)code->flip);
  const Key key = sample ^ ((sample & sign_bit) != 0 ? (Key)code->negative_flip : (Key)code->flip);
  return (Key)(sample & ~sign_bit) > ceiling ? (Key)code->nan : key;
}

/// Key may be wider than the samples.
FUNCTION Key from_key(Key key, const KeyCode* code) {
  const bool is_negative_float = sizeof(Key) >= 4 && (key & (Key)code->sign_bit) == 0;
  return (Key)(key ^ (is_negative_float ? (Key)code->negative_flip : (Key)code->flip));
}
