// How the lanes of a warp merge their words of statistics.

#define NONE (~0u)

// The minima that steer the merging, after the words of the statistics.
enum {
  // A pixel of the next label to merge, below the complement of its exponent.
  LEADER = STATS_WORDS,
  // The lane that keeps that label.
  KEEPER,
  // 0 if another round is needed.
  IS_LAST_ROUND,
  WORDS
};

// Lanes offer words, and then all collect the merged ones. NVIDIA does so in registers. Others use atomics on
// one of three boards in local memory, so that many words cost one barrier.
#define BOARDS 3

typedef struct {
  u32 words[WORDS];
  LOCAL u32* boards;
  u32 turn;
} Merged;

FUNCTION void offer(Merged* merged, i32 word, u32 value, bool is_offered) {
#if NVIDIA_ARCH
  merged->words[word] =
      word < SUM_WORDS ? warp_sum_u32(is_offered ? value : 0, 0) : warp_min_u32(is_offered ? value : NONE, 0);
#else
  LOCAL u32* const board = merged->boards + merged->turn * WORDS;
  if (is_offered && word < SUM_WORDS) atomic_add32(board + word, value);
  if (is_offered && word >= SUM_WORDS) atomic_max32(board + word, ~value);
#endif
}

FUNCTION void offer_all(Merged* merged, const u32* words, i32 first, i32 stop, bool is_offered) {
  UNROLL for (i32 word = first; word < stop; ++word) offer(merged, word, words[word], is_offered);
}

FUNCTION void collect(Merged* merged, i32 first, i32 stop) {
#if NVIDIA_ARCH
  sync_warp();
#else
  const LOCAL u32* const board = merged->boards + merged->turn * WORDS;
  merged->turn = merged->turn + 1 == BOARDS ? 0 : merged->turn + 1;
  for (i32 word = lane_id(); word < WORDS; word += WARP_SIZE) merged->boards[merged->turn * WORDS + word] = 0;
  sync_warp();
  UNROLL for (i32 word = first; word < stop; ++word) {
    merged->words[word] = word < SUM_WORDS ? board[word] : ~board[word];
  }
#endif
}

// Also collects what has been offered before.
FUNCTION void merge_stats(Merged* merged, const u32* words, bool is_member) {
  offer(merged, COUNTS, words[COUNTS], is_member);
  if (WANTS_COORDINATES) {
    offer_all(merged, words, COORDINATE_SUMS, SUM, is_member);
    offer_all(merged, words, STARTS, EXTREMES, is_member);
  }
  if (HAS_VALUES) {
    offer_all(merged, words, SUM, SUM_WORDS, is_member);
    offer_all(merged, words, EXTREMES, EXTREMES + 2, is_member);
  }
  collect(merged, 0, IS_LAST_ROUND);
#if PROMOTED_BITS == 64
  UNROLL for (i32 i = 0; i < 2; ++i) {
    offer(merged, LOW_EXTREMES + i, words[LOW_EXTREMES + i],
          is_member && words[EXTREMES + i] == merged->words[EXTREMES + i]);
  }
  collect(merged, LOW_EXTREMES, STATS_WORDS);
#endif
}
