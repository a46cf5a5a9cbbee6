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

// Lanes offer words, and then all collect the merged ones. NVIDIA does so in registers. Others use a board in
// local memory, with a line for each word, so that each lane can merge another word. A line is a pack longer
// than a warp, which keeps the lines in different banks, and leaves room for the result.
#define WORDS_PER_PACK (PACK_BYTES / 4)
#define LINE_PACKS (WARP_SIZE / WORDS_PER_PACK + 1)
#define BOARD_PACKS (NVIDIA_ARCH ? 1 : WORDS * LINE_PACKS)

DEFINE_PACK(Words, u32);

typedef struct {
  u32 words[WORDS];
  LOCAL Words* board;
} Merged;

#define on_board(merged, line, place) ((LOCAL u32*)((merged)->board + (line) * LINE_PACKS))[place]
#define result_on_board(merged, word) \
  on_board(merged, (word) / WORDS_PER_PACK, WARP_SIZE + (word) % WORDS_PER_PACK)

FUNCTION void offer(Merged* merged, i32 word, u32 value, bool is_offered) {
  const bool is_sum = word < SUM_WORDS;
  if (!is_offered) value = is_sum ? 0 : NONE;
#if NVIDIA_ARCH
  merged->words[word] = is_sum ? warp_sum_u32(value, 0) : warp_min_u32(value, 0);
#else
  on_board(merged, word, lane_id()) = value;
#endif
}

FUNCTION void offer_all(Merged* merged, const u32* words, i32 first, i32 stop, bool is_offered) {
  UNROLL for (i32 word = first; word < stop; ++word) offer(merged, word, words[word], is_offered);
}

// Those that were not offered mean nothing.
FUNCTION void collect(Merged* merged, i32 first, i32 stop) {
  sync_warp();
#if !NVIDIA_ARCH
  for (i32 word = first + lane_id(); word < stop; word += WARP_SIZE) {
    u32 sum = 0;
    u32 least = NONE;
    UNROLL for (i32 pack = 0; pack < LINE_PACKS - 1; ++pack) {
      Words offers;
      offers.pack = merged->board[word * LINE_PACKS + pack].pack;
      UNROLL for (i32 i = 0; i < WORDS_PER_PACK; ++i) {
        sum += offers.item[i];
        least = min(least, offers.item[i]);
      }
    }
    result_on_board(merged, word) = first < SUM_WORDS && word < SUM_WORDS ? sum : least;
  }
  sync_warp();
  UNROLL for (i32 word = first; word < stop; ++word) { merged->words[word] = result_on_board(merged, word); }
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
