// Shared by the CPU path and kernels, each with its own Word: the runs of a block, as bits.
//
// A run is a stretch of set samples within a row. Runs are numbered from 1 in memory order, so the run of any
// sample is the count of starts up to it. Number 0 stands for the outside of the array.

struct RunIndex {
  const GLOBAL Word* set;
  const GLOBAL Word* starts;
  /// For each word.
  const GLOBAL u32* runs_before;
};

/// The lowest set bit and all below it.
FUNCTION Word through_lowest(Word bits) { return bits ^ (bits - 1); }

/// The bits below the lowest set one; all if there is none.
FUNCTION Word below_lowest(Word bits) { return ~bits & (bits - 1); }

FUNCTION i32 index_of_lowest(Word bits) { return popcount_word(below_lowest(bits)); }

FUNCTION Word low_bits(i32 count) {
  return count >= WORD_BITS ? ~(Word)0 : ((Word)1 << (count > 0 ? count : 0)) - 1;
}

/// Of the word that starts at `position`, the samples that are among the first `length` of a period.
FUNCTION Word periodic_bits(u32 position, u32 length, u32 period) {
  if (length == period) return ~(Word)0;
  const u32 phase = position % period;
  Word bits = low_bits((i32)length - (i32)phase);
  for (u32 at = period - phase; at < WORD_BITS; at += period) bits |= low_bits((i32)length) << at;
  return bits;
}

FUNCTION Word row_starts(u32 row_length, i32 word) {
  return periodic_bits((u32)word * WORD_BITS, 1, row_length);
}

FUNCTION Word word_or_zero(const GLOBAL Word* words, i32 word) { return word < 0 ? 0 : words[word]; }

/// The samples of a word whose predecessors are set.
FUNCTION Word after_set(const GLOBAL Word* set, i32 word) {
  return set[word] << 1 | word_or_zero(set, word - 1) >> (WORD_BITS - 1);
}

/// `changes` are the samples whose values differ from their predecessors', if that matters.
FUNCTION Word run_starts(const GLOBAL Word* set, u32 row_length, i32 word, Word changes) {
  return set[word] & (~after_set(set, word) | row_starts(row_length, word) | changes);
}

/// How many bits are set before a position, given that count for each word.
FUNCTION u32 bits_before(const GLOBAL Word* bits, const GLOBAL u32* before_word, u32 position) {
  const u32 word = position / WORD_BITS;
  return before_word[word] + (u32)popcount_word(bits[word] & low_bits((i32)(position % WORD_BITS)));
}

/// The id of a sample's run, or -1 if it is not set.
FUNCTION i32 id_at(struct RunIndex index, const GLOBAL u32* ids, u32 position) {
  const u32 word = position / WORD_BITS;
  const Word sample = (Word)1 << position % WORD_BITS;
  if ((index.set[word] & sample) == 0) return -1;
  return (i32)ids[index.runs_before[word] + (u32)popcount_word(index.starts[word] & through_lowest(sample))];
}

/// A sample's place in C order, counted from 1.
FUNCTION u32 c_order_place(const struct Grid* grid, u32 position) {
  u32 place = 1;
  UNROLL for (i32 axis = GRID_RANK - 1; axis > 0; --axis) {
    if (axis >= grid->rank) continue;
    place += position / grid->stride[axis] * grid->c_stride[axis];
    position %= grid->stride[axis];
  }
  return place + position * grid->c_stride[0];
}

/// The samples of a word whose id is 0, once `table` has replaced it if there is one.
FUNCTION Word outside_bits(struct RunIndex index, i32 word, const GLOBAL u32* ids, const GLOBAL i64* table,
                           bool has_table) {
  const Word starts = index.starts[word];
  Word outside = 0;
  for (Word rest = index.set[word]; rest != 0;) {
    const Word through = through_lowest(rest);
    const Word run = rest & below_lowest(starts & ~through);
    const u32 id = ids[index.runs_before[word] + (u32)popcount_word(starts & through)];
    outside |= (has_table ? table[id] : id) == 0 ? run : 0;
    rest ^= run;
  }
  return outside;
}
