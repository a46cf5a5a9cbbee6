// Sums and maxima of 64 bits and more in global memory, on any device. Without 64-bit atomics a word changes
// a half at a time, so only a later pass may read it.

// Adds modulo 2^64, and returns how many carries left the word.
FUNCTION u32 add_to_u64_with_carry(GLOBAL u64* word, u64 term) {
#if HAS_INT64_ATOMICS
  return atomic_add64(word, term) + term < term;
#else
  GLOBAL u32* const halves = (GLOBAL u32*)word;
  const u32 low = (u32)term;
  const u64 high = (term >> 32) + (low != 0 && atomic_add32(halves, low) + low < low);
  if ((u32)high == 0) return (u32)(high >> 32);
  return atomic_add32(halves + 1, (u32)high) + (u32)high < (u32)high;
#endif
}

FUNCTION void add_to_u64(GLOBAL u64* word, u64 term) { add_to_u64_with_carry(word, term); }

// The low word comes first.
FUNCTION void add_to_u128(GLOBAL u64* words, u64 low, u64 high) {
  high += add_to_u64_with_carry(words, low);
  if (high != 0) add_to_u64(words + 1, high);
}

// Raises a word to at least `value`. Without 64-bit atomics, all values must be offered in two passes: round
// 0 settles the high half, and round 1 the low half. With them, round 0 does it all.
FUNCTION void raise_u64(GLOBAL u64* word, u64 value, i32 round) {
#if HAS_INT64_ATOMICS
  atomic_max64(word, value);
#else
  GLOBAL u32* const halves = (GLOBAL u32*)word;
  if (round == 0) {
    atomic_max32(halves + 1, (u32)(value >> 32));
  } else if (halves[1] == (u32)(value >> 32)) {
    atomic_max32(halves, (u32)value);
  }
#endif
}
