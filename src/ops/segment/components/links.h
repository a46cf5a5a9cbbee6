// Shared by the CPU path and kernels: finds the runs that touch, a word at a time, and unites them.

/// A word's worth of samples, from any position.
struct Window {
  i32 position;
  Word set;
  Word starts;
  u32 runs_before;
};

/// What uniting reads and changes.
struct Forest {
  struct RunIndex index;
  GLOBAL u32* parents;
  const GLOBAL u8* values;
  struct ValueType value_type;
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

/// One bit for each pair of runs that overlap: where the later of them starts.
FUNCTION Word overlaps(struct Window own, struct Window other) {
  return own.set & other.set & (own.starts | other.starts);
}

/// Whether values allow the lowest of some links, from a column of two windows that start at these positions.
FUNCTION bool values_match(struct Forest forest, Word links, i32 first, i32 second) {
  if (forest.value_type.size == 0) return true;
  const i32 column = index_of_lowest(links);
  return value_key(forest.values, first + column, forest.value_type) ==
         value_key(forest.values, second + column, forest.value_type);
}

/// At each link, unites the run of `a` with that of `b`, which is taken `lag` (0 or 1) columns earlier.
FUNCTION bool unite_at(struct Forest forest, Word links, struct Window a, struct Window b, i32 lag) {
  for (; links != 0; links &= links - 1) {
    if (!values_match(forest, links, a.position, b.position - lag)) continue;
    const Word through = through_lowest(links);
    if (!unite(forest.parents, last_run(a, through), last_run(b, through >> lag))) return false;
  }
  return true;
}

/// Unites the runs of a word with those that they touch in an earlier row. False if some are left to do.
FUNCTION bool unite_with_row(struct Forest forest, const struct Grid* grid, i32 word, struct Window own,
                             struct Neighbour neighbour) {
  const struct Window other = window_from(forest.index, own.position - neighbour.offset);
  const Word direct = overlaps(own, other);
  // Runs touch at a corner alone if one starts just where the other has ended.
  Word own_corners = 0;
  Word other_corners = 0;
  if (neighbour.has_diagonals != 0) {
    const Word own_ended = after_set(forest.index.set, word) & (~own.set | own.starts);
    const Word other_ended = bits_from(forest.index.set, other.position - 1) & (~other.set | other.starts);
    own_corners = own.starts & other_ended;
    other_corners = other.starts & own_ended;
  }
  if ((direct | own_corners | other_corners) == 0) return true;

  const Word has_row = ~face_bits(grid, word, neighbour.back_axes, neighbour.forward_axes);
  if (!unite_at(forest, direct & has_row, own, other, 0)) return false;
  if ((own_corners | other_corners) == 0) return true;
  const Word has_corner = has_row & ~row_starts(grid, word);
  return unite_at(forest, own_corners & has_corner, own, other, 1) &&
         unite_at(forest, other_corners & has_corner, other, own, 1);
}

/// Unites the runs of a word that touch a border with the outside. False if some are left to do.
FUNCTION bool unite_with_outside(struct Forest forest, const struct Grid* grid, i32 word, struct Window own) {
  const Word border =
      grid->is_all_border != 0 ? ~(Word)0 : face_bits(grid, word, grid->lower_borders, grid->upper_borders);
  const struct Window outside = {0, 0, 0, 0};
  return unite_at(forest, own.set & border & (own.starts | ~(border << 1)), own, outside, 0);
}
