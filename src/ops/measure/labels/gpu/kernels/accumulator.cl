// An accumulator gathers results from all work-groups through integer atomics alone, so their order cannot
// matter.
//
// It has a record for each cell (a label in one plane), one for each row's shape, and each row's limits. It
// starts as zeros, so a minimum is kept as the maximum of complements. A sum is kept exactly, as a long
// fixed-point number. Each 64-bit word takes digits of DIGIT_BITS, which leaves room to put off all carries
// to the end.

// Both infinities together make NaN. An accumulator without counts also notes here that a NaN was skipped.
enum { HAS_PLUS_INFINITY = 1, HAS_MINUS_INFINITY = 2, HAS_SKIPPED_NAN = 4 };

#define DIGIT_MASK ((1u << DIGIT_BITS) - 1)

typedef struct Wide Wide;
typedef struct FixedPoint FixedPoint;
typedef struct AccumulatorFormat AccumulatorFormat;

// Word i is at words[i * step].
typedef struct {
  GLOBAL u64* words;
  i64 step;
} Record;

FUNCTION GLOBAL u64* word_of(Record record, i32 word) { return record.words + word * record.step; }

#define low_half(word) ((GLOBAL u32*)(word))
#define high_half(word) ((GLOBAL u32*)(word) + 1)

// A row's cells are followed by its record, so that few labels still spread over many cache lines.
FUNCTION GLOBAL u64* start_of_row(GLOBAL u64* accumulator, const AccumulatorFormat* format, i64 row) {
  return accumulator + ACCUMULATOR_HEADER_WORDS +
         row * (format->cell_words * format->planes + format->row_words);
}

// The planes of a word lie side by side, as the lanes of a warp often do.
FUNCTION Record cell_of(GLOBAL u64* accumulator, const AccumulatorFormat* format, i64 row, i64 plane) {
  const Record cell = {start_of_row(accumulator, format, row) + plane, format->planes};
  return cell;
}

FUNCTION Record row_record_of(GLOBAL u64* accumulator, const AccumulatorFormat* format, i64 row) {
  const Record record = {start_of_row(accumulator, format, row + 1) - format->row_words, 1};
  return record;
}

// Limits are often read and seldom raised. Away from the sums, they can stay in the nearest cache.
FUNCTION GLOBAL u64* limits_of(GLOBAL u64* accumulator, const AccumulatorFormat* format, i64 row) {
  return start_of_row(accumulator, format, format->rows) + row * format->limit_words;
}

#define extremes_in(limits, format, plane) ((limits) + (format)->extremes + 2 * (plane))

FUNCTION FixedPoint nth_field(const FixedPoint* first, i32 index) {
  const FixedPoint field = {first->word + index * first->digits, first->lowest, first->digits};
  return field;
}

FUNCTION void note_infinities(Record cell, const AccumulatorFormat* format, bool has_minus, bool has_plus) {
  const u32 flags = (has_minus ? HAS_MINUS_INFINITY : 0) | (has_plus ? HAS_PLUS_INFINITY : 0);
  if (flags != 0) atomic_or32(low_half(word_of(cell, format->infinities)), flags);
}

// Adds term × 2^exponent. A word takes all that is left of it once that is no more than a signed digit, and
// the last word always does.
FUNCTION void add_exactly(Record record, FixedPoint field, Wide term, i32 exponent) {
  const i32 digit = min((i32)((u32)(exponent - field.lowest) / DIGIT_BITS), field.digits - 1);
  const i32 shift = exponent - field.lowest - digit * DIGIT_BITS;
  GLOBAL u64* word = word_of(record, field.word + digit);
  u64 rest = term.low << shift;
  Wide above = shifted_right(term, (DIGIT_BITS - shift) & 31);
  NO_UNROLL for (i32 left = field.digits - 1 - digit; left > 0; --left, word += record.step) {
    if (above.low == above.high && above.low + 1 <= 1) break;
    if ((rest & DIGIT_MASK) != 0) add_to_u64(word, rest & DIGIT_MASK);
    rest = above.low;
    above = shifted_right(above, DIGIT_BITS);
  }
  if (rest != 0) add_to_u64(word, rest);
}
