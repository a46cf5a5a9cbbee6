// Shared by the CPU path and kernels: finds the runs that touch, a word at a time, and unites them.

/// A word's worth of samples, from any position.
struct Window {
  i32 position;
  Word set;
  Word starts;
  u32 runs_before;
};

/// Pairs of runs that touch, between a word and an earlier row. Each pair has a bit, in one of three ways.
struct RowLinks {
  struct Window own;
  struct Window other;
  /// The runs overlap, from this column on.
  Word direct;
  /// The word's run starts here, and the other's ended one column before.
  Word own_corners;
  /// The reverse.
  Word other_corners;
};

/// A word's worth of bits from a position before the last word. Those before the first are 0.
FUNCTION Word bits_from(const GLOBAL Word* words, i32 position) {
  const i32 word = position >> WORD_BITS_LOG2;
  const i32 shift = position & (WORD_BITS - 1);
  return word_or_zero(words, word) >> shift | word_or_zero(words, word + 1) << 1 << (WORD_BITS - 1 - shift);
}

FUNCTION struct Window own_window(struct RunIndex index, i32 word) {
  const struct Window window = {word * WORD_BITS, index.set[word], index.starts[word],
                                index.runs_before[word]};
  return window;
}

FUNCTION struct Window window_from(struct RunIndex index, i32 position) {
  const struct Window window = {
      position, bits_from(index.set, position), bits_from(index.starts, position),
      position < 0 ? 0 : bits_before(index.starts, index.runs_before, (u32)position)};
  return window;
}

/// The run of the last of a window's first samples.
FUNCTION u32 last_run(struct Window window, Word first_samples) {
  return window.runs_before + (u32)popcount_word(window.starts & first_samples);
}

/// Those of some links whose two samples have equal values, in windows that start at these positions.
FUNCTION Word of_equal_values(Word links, const GLOBAL u8* values, struct ValueType type, i32 first,
                              i32 second) {
  for (Word rest = links; rest != 0; rest &= rest - 1) {
    const i32 column = index_of_lowest(rest);
    if (value_key(values, first + column, type) != value_key(values, second + column, type))
      links ^= (Word)1 << column;
  }
  return links;
}

/// `has_row` are the word's samples for which the neighbour is inside the block.
FUNCTION struct RowLinks links_to_row(struct RunIndex index, u32 row_length, i32 word,
                                      struct Neighbour neighbour, Word has_row, const GLOBAL u8* values,
                                      struct ValueType type) {
  const struct Window own = own_window(index, word);
  const struct Window other = window_from(index, own.position - neighbour.offset);
  struct RowLinks links = {own, other, own.set & other.set & (own.starts | other.starts) & has_row, 0, 0};
  if (neighbour.has_diagonals != 0) {
    const Word has_corner = has_row & ~row_starts(row_length, word);
    const Word own_ended = after_set(index.set, word) & (~own.set | own.starts);
    const Word other_ended = bits_from(index.set, other.position - 1) & (~other.set | other.starts);
    links.own_corners = own.starts & other_ended & has_corner;
    links.other_corners = other.starts & own_ended & has_corner;
  }
  if (type.size > 0) {
    links.direct = of_equal_values(links.direct, values, type, own.position, other.position);
    links.own_corners = of_equal_values(links.own_corners, values, type, own.position, other.position - 1);
    links.other_corners =
        of_equal_values(links.other_corners, values, type, own.position - 1, other.position);
  }
  return links;
}

// Like unite, each of these returns false if it has left work undone.

/// At each link, unites the run of `a` with that of `b`, which is taken `lag` (0 or 1) columns earlier.
FUNCTION bool unite_at(GLOBAL u32* parents, Word links, struct Window a, struct Window b, i32 lag) {
  for (; links != 0; links &= links - 1) {
    const Word through = through_lowest(links);
    if (!unite(parents, last_run(a, through), last_run(b, through >> lag))) return false;
  }
  return true;
}

FUNCTION bool unite_links(GLOBAL u32* parents, struct RowLinks links) {
  return unite_at(parents, links.direct, links.own, links.other, 0) &&
         unite_at(parents, links.own_corners, links.own, links.other, 1) &&
         unite_at(parents, links.other_corners, links.other, links.own, 1);
}

/// For the runs of a window that have samples in `border`.
FUNCTION bool unite_with_outside(GLOBAL u32* parents, struct Window own, Word border) {
  const struct Window outside = {0, 0, 0, 0};
  return unite_at(parents, own.set & border & (own.starts | ~(border << 1)), own, outside, 0);
}
