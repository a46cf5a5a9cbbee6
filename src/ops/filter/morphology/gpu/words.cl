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

// For the files that are shared with the host.
typedef i64 Index;
#define WORD_FUNCTION FUNCTION
#define MAY_BE_FLOAT (SAMPLE_BITS >= 32)
