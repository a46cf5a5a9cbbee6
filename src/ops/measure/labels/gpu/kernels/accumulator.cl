// An accumulator gathers results from all work-groups through integer atomics alone, so their order cannot
// matter.
//
// It has a record for each cell (a label in one plane), and one for each row's shape. It starts as zeros,
// so a minimum is kept as the maximum of complements. A floating-point sum is kept exactly, as a long
// fixed-point number. Each 64-bit word takes digits of DIGIT_BITS, which leaves room to put off all carries
// to the end.

#define DIGIT_MASK (((u64)1 << DIGIT_BITS) - 1)
#define FRACTION_BITS 52
#define EXPONENT_BIAS 1023
#define SPECIAL_EXPONENT 0x7ff

// A sum's flags. Both infinities together mean NaN.
enum { HAS_PLUS_INFINITY = 1, HAS_MINUS_INFINITY = 2 };

typedef struct FixedPoint FixedPoint;
typedef struct AccumulatorFormat AccumulatorFormat;

// Word i is at words[i * step].
typedef struct {
  GLOBAL u64* accumulator;
  GLOBAL u64* words;
  i64 step;
} Record;

FUNCTION GLOBAL u64* word_of(Record record, i32 word) { return record.words + word * record.step; }

// The planes of a word lie side by side, as the lanes of a warp often do.
FUNCTION Record cell_of(GLOBAL u64* accumulator, const AccumulatorFormat* format, i64 row, i64 plane) {
  const Record cell = {
      accumulator, accumulator + ACCUMULATOR_HEADER_WORDS + row * format->cell_words * format->planes + plane,
      format->planes};
  return cell;
}

FUNCTION GLOBAL u64* row_record_of(GLOBAL u64* accumulator, const AccumulatorFormat* format, i64 row) {
  return cell_of(accumulator, format, format->rows, 0).words + row * format->row_words;
}

FUNCTION FixedPoint moment_field(const AccumulatorFormat* format, i32 axis) {
  FixedPoint field = format->moments;
  field.word += axis * (1 + field.digits);
  return field;
}

FUNCTION void raise_flags(GLOBAL u64* word, u32 flags) { atomic_or32((GLOBAL u32*)word, flags); }

FUNCTION void add_wide(GLOBAL u64* words, struct Wide term, bool may_carry) {
  if (may_carry) {
    const u64 high = term.high + (atomic_add64(words, term.low) + term.low < term.low ? 1 : 0);
    if (high != 0) atomic_add64(words + 1, high);
  } else {
    atomic_add64(words, term.low);
  }
}

// A look first saves a giant label's tiles from queueing for the words.
FUNCTION void raise_both(GLOBAL u64* word, u64 least, GLOBAL u64* other_word, u64 other_least) {
  const bool is_low = stale_peek64(word) < least;
  const bool is_other_low = stale_peek64(other_word) < other_least;
  if (is_low) atomic_max64(word, least);
  if (is_other_low) atomic_max64(other_word, other_least);
}

FUNCTION void add_exactly(Record record, FixedPoint field, f64 value) {
  if (value == 0) return;
  const u64 bits = f64_bits(value);
  const i32 exponent = (i32)(bits >> FRACTION_BITS) & SPECIAL_EXPONENT;
  if (exponent == SPECIAL_EXPONENT) {
    raise_flags(word_of(record, field.word),
                (value < 0 ? 0 : HAS_PLUS_INFINITY) | (value > 0 ? 0 : HAS_MINUS_INFINITY));
    return;
  }

  // The value is ±rest × 2^(field.lowest + place).
  u64 rest = (bits & (((u64)1 << FRACTION_BITS) - 1)) | (u64)(exponent != 0) << FRACTION_BITS;
  i32 place = max(exponent, 1) - EXPONENT_BIAS - FRACTION_BITS - field.lowest;
  bool fits = place + FRACTION_BITS < field.digits * DIGIT_BITS;
  if (place < 0) {
    const i32 dropped = min(-place, 63);
    fits = fits && rest << (64 - dropped) == 0;
    rest >>= dropped;
    place = 0;
  }
  if (!fits) {
    raise_flags(record.accumulator + ACCUMULATOR_OUT_OF_RANGE, 1);
    return;
  }

  GLOBAL u64* word = word_of(record, field.word + 1 + (u32)place / DIGIT_BITS);
  const i32 shift = (u32)place % DIGIT_BITS;
  u64 digit = rest << shift & DIGIT_MASK;
  rest >>= DIGIT_BITS - shift;
  UNROLL for (i32 done = 1 - DIGIT_BITS; done <= FRACTION_BITS; done += DIGIT_BITS) {
    if (digit != 0) atomic_add64(word, value < 0 ? 0 - digit : digit);
    word += record.step;
    digit = rest & DIGIT_MASK;
    rest >>= DIGIT_BITS;
  }
}
