// Shared by host code and kernels. Every filter is a maximum of keys: unsigned integers as wide as the
// samples, in their order for a maximum and in the opposite order for a minimum. Either way NaN is on top.
//
// A Word holds one sample or several. Floats, whose keys take more than a flip, always fill it.

typedef struct {
  u64 flip;
  /// For floats, all bits but the sign, and how many NaNs there are of one sign. Otherwise 0.
  u64 magnitude, nan_count;
  /// The sample beyond a constant border, repeated to fill the bits, as `flip` is.
  u64 outside;
} Keys;

/// Floats count away from zero in both directions. This makes them count upwards, and undoes itself.
WORD_FUNCTION Word with_negatives_reversed(Word word, const Keys* keys) {
  const Word sign = (Word)0 - (word >> (8 * sizeof(Word) - 1));
  return word ^ (sign & (Word)keys->magnitude);
}

/// NaNs lie at both ends of the order, so the subtraction carries the lower ones round to the top.
WORD_FUNCTION Word key_of(Word sample, const Keys* keys) {
  if (!MAY_BE_FLOAT) return sample ^ (Word)keys->flip;
  return (with_negatives_reversed(sample, keys) ^ (Word)keys->flip) - (Word)keys->nan_count;
}

WORD_FUNCTION Word sample_of(Word key, const Keys* keys) {
  if (!MAY_BE_FLOAT) return key ^ (Word)keys->flip;
  return with_negatives_reversed((Word)((key + (Word)keys->nan_count) ^ (Word)keys->flip), keys);
}
