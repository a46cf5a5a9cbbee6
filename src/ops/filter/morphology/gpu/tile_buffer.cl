// A tile lives in registers: work-item i holds packs i, i + GROUP_SIZE and so on of the flat buffer. To see
// the samples at some offset from their own, all publish theirs in local memory.

#define TILE_PACKS (GROUP_SIZE * PACKS_PER_ITEM)
#define FOR_OWN_PACKS(j) UNROLL for (i32 j = 0; j < PACKS_PER_ITEM; ++j)
#define own_pack(j) ((j) * GROUP_SIZE + local_id())

// Local memory holds the first words of all packs, then all the second words, and so on. That frees reads at
// any offset of bank conflicts. Each such array has room for a stray read at either end.
#define MARGIN 4
#define WORD_ARRAY (TILE_PACKS + 2 * MARGIN)
#define BUFFER_WORDS (PACK_WORDS * WORD_ARRAY)

// A window grows by this many more of its own length for each time that it is published.
#define TAPS_PER_STEP 3

FUNCTION i32 slot_of_word(i32 word) {
  return (word & (PACK_WORDS - 1)) * WORD_ARRAY + (word >> (LOG2_PACK_BITS - LOG2_WORD_BITS)) + MARGIN;
}

FUNCTION LOCAL Unit* unit_in(LOCAL Word* buffer, u32 unit) {
  const u32 word_units = sizeof(Word) / sizeof(Unit);
  return (LOCAL Unit*)(buffer + slot_of_word(unit / word_units)) + unit % word_units;
}

// From `first` up to `end`.
typedef struct {
  i32 first, end;
} Range;

FUNCTION bool is_in(Range range, i32 index) {
  return (u32)(index - range.first) < (u32)(range.end - range.first);
}

// The packs that hold a range of samples, which do not start below 0.
FUNCTION Range packs_holding(i32 first, i32 end) {
  const Range packs = {(i32)((u32)first / PACK_SAMPLES), (i32)((u32)(end + PACK_SAMPLES - 1) / PACK_SAMPLES)};
  return packs;
}

// Every work-item must call this.
FUNCTION void publish(LOCAL Word* buffer, const Words* own, Range packs) {
  sync_group();
  FOR_OWN_PACKS(j) {
    if (is_in(packs, own_pack(j))) FOR_WORDS(w) buffer[slot_of_word(w) + own_pack(j)] = own[j].word[w];
  }
  sync_group();
}

// Raises each key to the published one that lies `offset` samples further on.
FUNCTION void take_greater(Words* own, const LOCAL Word* buffer, i32 offset, Range packs) {
  const i32 first_word = offset * SAMPLE_BITS >> LOG2_WORD_BITS;
  const LOCAL Word* source[PACK_WORDS + 1];
  UNROLL for (i32 w = 0; w <= PACK_WORDS; ++w) source[w] = buffer + slot_of_word(first_word + w) + local_id();
  FOR_OWN_PACKS(j) {
    if (!is_in(packs, own_pack(j))) continue;
    Word other[PACK_WORDS + 1];
    FOR_WORDS(w) other[w] = source[w][j * GROUP_SIZE];
#if SAMPLE_BITS < WORD_BITS
    const i32 shift = offset * SAMPLE_BITS & (WORD_BITS - 1);
    other[PACK_WORDS] = shift != 0 ? source[PACK_WORDS][j * GROUP_SIZE] : 0;
    FOR_WORDS(w) other[w] = bits_from(other[w], other[w + 1], shift);
#endif
    FOR_WORDS(w) own[j].word[w] = greater_keys(own[j].word[w], other[w]);
  }
}

// A window of the buffer around each sample.
typedef struct {
  i32 before, after;
} Window;

FUNCTION bool falls_short(Window window, Window goal) {
  return window.before < goal.before || window.after < goal.after;
}

// The packs that count while windows are still growing, if in the end only the samples `wanted` do.
FUNCTION Range packs_needed(Range wanted, Window window, Window goal) {
  return packs_holding(wanted.first - (goal.before - window.before), wanted.end + goal.after - window.after);
}

// Each key, here and as published, is the greatest of every `stride`-th in its window. This joins windows end
// to end, and returns the longer one.
FUNCTION Window grow_window(Words* own, const LOCAL Word* buffer, Window window, Window goal, i32 stride,
                            Range wanted) {
  const i32 length = window.before + window.after + stride;
  Window grown = window;
  NO_UNROLL for (i32 tap = 0; tap < TAPS_PER_STEP && falls_short(grown, goal); ++tap) {
    i32 offset;
    if (grown.after < goal.after) {
      grown.after = min(grown.after + length, goal.after);
      offset = grown.after - window.after;
    } else {
      grown.before = min(grown.before + length, goal.before);
      offset = window.before - grown.before;
    }
    take_greater(own, buffer, offset, packs_needed(wanted, grown, goal));
  }
  return grown;
}
