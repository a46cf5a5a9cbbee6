// Shared by host code and kernels. Samples are compared as sort keys of their own size, in which all NaNs are
// one. So one routine serves all the types of a size.

typedef struct {
  i64 bytes;
  KeyRule order;
  /// The key of every NaN, which is above all others; 0 if the type has none.
  u64 nan;
  /// The key beyond a constant border.
  u64 fill;
} KeyCode;

FUNCTION Key to_key(Key sample, const KeyCode* code) {
  const Key key = key_of_bits(sample, &code->order);
  if (sizeof(Key) == 1) return key < (Key)code->order.last ? key : (Key)code->order.last;
  return sizeof(Key) >= sizeof(f32) && is_nan_bits(sample, &code->order) ? (Key)code->nan : key;
}

FUNCTION Key from_key(Key key, const KeyCode* code) { return bits_of_key(key, &code->order); }
