// Shared by host code and kernels. Every filter is a maximum of keys: unsigned integers as wide as the
// samples, in their order for a maximum and in the opposite order for a minimum. Either way NaN is on top.
//
// A Word holds one sample or several. Floats, whose keys take more than a flip, always fill it.

typedef struct {
  /// Its `sign` has the bits to invert in a whole word, which for a minimum are all the others.
  KeyRule order;
  /// For floats, how many NaNs there are of one sign. Otherwise 0.
  u64 nan_count;
  /// The sample beyond a constant border, repeated to fill the bits.
  u64 outside;
} Keys;

/// NaNs lie at both ends of the order, so the subtraction carries the lower ones round to the top.
WORD_FUNCTION Word key_of(Word sample, const Keys* keys) {
  if (!MAY_BE_FLOAT) return sample ^ (Word)keys->order.sign;
  return key_of_bits(sample, &keys->order) - (Word)keys->nan_count;
}

WORD_FUNCTION Word sample_of(Word key, const Keys* keys) {
  if (!MAY_BE_FLOAT) return key ^ (Word)keys->order.sign;
  return bits_of_key((Word)(key + (Word)keys->nan_count), &keys->order);
}
