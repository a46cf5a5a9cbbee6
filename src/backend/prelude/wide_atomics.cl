// Sums and maxima of 64 bits in global memory, on any device. Without 64-bit atomics a word changes
// a half at a time, so only a later pass may read it.

// Adds modulo 2^64.
FUNCTION void add_to_u64(GLOBAL u64* word, u64 term) {
#if HAS_INT64_ATOMICS
  atomic_add64(word, term);
#else
  GLOBAL u32* const halves = (GLOBAL u32*)word;
  const u32 low = (u32)term;
  const u32 high = (u32)(term >> 32) + (low != 0 && atomic_add32(halves, low) + low < low);
  if (high != 0) atomic_add32(halves + 1, high);
#endif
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
