// An accumulator gathers results from all work-groups through integer atomics alone, so their order cannot
// matter.
//
// It has a record for each cell (a label in one plane), and one for each row's shape. It starts as zeros,
// so a minimum is kept as the maximum of complements. A sum is kept exactly, as a long fixed-point number.
// Each 64-bit word takes digits of DIGIT_BITS, which leaves room to put off all carries to the end.

// Both together mean NaN.
enum { HAS_PLUS_INFINITY = 1, HAS_MINUS_INFINITY = 2 };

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

// The planes of a word lie side by side, as the lanes of a warp often do.
FUNCTION Record cell_of(GLOBAL u64* accumulator, const AccumulatorFormat* format, i64 row, i64 plane) {
  const Record cell = {
      accumulator + ACCUMULATOR_HEADER_WORDS + row * format->cell_words * format->planes + plane,
      format->planes};
  return cell;
}

FUNCTION Record row_record_of(GLOBAL u64* accumulator, const AccumulatorFormat* format, i64 row) {
  const Record record = {cell_of(accumulator, format, format->rows, 0).words + row * format->row_words, 1};
  return record;
}

FUNCTION FixedPoint nth_field(const FixedPoint* first, i32 index) {
  const FixedPoint field = {first->word + index * first->digits, first->lowest, first->digits};
  return field;
}

FUNCTION void note_infinities(Record cell, const AccumulatorFormat* format, bool has_minus, bool has_plus) {
  const u32 flags = (has_minus ? HAS_MINUS_INFINITY : 0) | (has_plus ? HAS_PLUS_INFINITY : 0);
  if (flags != 0) atomic_or32(low_half(word_of(cell, format->infinities)), flags);
}

// Adds term × 2^exponent. The last word takes all that is left of it.
FUNCTION void add_exactly(Record record, FixedPoint field, Wide term, i32 exponent) {
  const i32 last = field.digits - 1;
  i32 digit = min((i32)((u32)(exponent - field.lowest) / DIGIT_BITS), last);
  i32 shift = exponent - field.lowest - digit * DIGIT_BITS;
  NO_UNROLL for (Wide rest = wide_magnitude(term); !is_zero(rest); ++digit) {
    const u64 part = rest.low << shift & (digit == last ? ~(u64)0 : ((u64)1 << DIGIT_BITS) - 1);
    if (part != 0) add_to_u64(word_of(record, field.word + digit), is_negative(term) ? 0 - part : part);
    if (digit == last) break;
    rest = shifted_right(rest, (DIGIT_BITS - shift) & 63);
    shift = 0;
  }
}
