// Samples of SAMPLE_BITS bits are handled in words of several at once. A Unit is the least that memory can
// address: a sample, or a word of bits.

#if SAMPLE_BITS == 64
typedef u64 Word;
#define LOG2_WORD_BITS 6
#else
typedef u32 Word;
#define LOG2_WORD_BITS 5
#endif

#define LOG2_PACK_BITS 7
#define WORD_BITS (1 << LOG2_WORD_BITS)
#define PACK_WORDS (1 << (LOG2_PACK_BITS - LOG2_WORD_BITS))
#define PACK_SAMPLES ((1 << LOG2_PACK_BITS) / SAMPLE_BITS)
#define PACK_UNITS ((i32)(PACK_BYTES / sizeof(Unit)))
#define UNIT_SAMPLES (PACK_SAMPLES / PACK_UNITS)

typedef union {
  Pack pack;
  Word word[PACK_WORDS];
} Words;

#define FOR_WORDS(w) UNROLL for (i32 w = 0; w < PACK_WORDS; ++w)

FUNCTION i64 bytes_of(i64 samples) { return (i64)((u64)samples * SAMPLE_BITS / 8); }

// The word that starts at this bit of `low`, and goes on in `high`. For whole samples that is `low` itself.
FUNCTION Word bits_from(Word low, Word high, i32 first_bit) {
#if SAMPLE_BITS < WORD_BITS
  return (u32)(((u64)high << WORD_BITS | low) >> first_bit);
#else
  return low;
#endif
}

FUNCTION Word greater_keys(Word a, Word b) {
#if SAMPLE_BITS == 1
  return a | b;
#elif SAMPLE_BITS == 8
  return max_of_bytes(a, b);
#elif SAMPLE_BITS == 16
  return max_of_halves(a, b);
#else
  return max(a, b);
#endif
}

FUNCTION Words greater_packs(Words a, Words b) {
  FOR_WORDS(w) a.word[w] = greater_keys(a.word[w], b.word[w]);
  return a;
}

// For the files that are shared with the host.
typedef i64 Index;
typedef Word Key;
#define WORD_FUNCTION FUNCTION
#define MAY_BE_FLOAT (SAMPLE_BITS >= 32)
