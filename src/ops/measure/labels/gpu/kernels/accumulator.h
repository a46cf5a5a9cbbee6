// Shared by host code and kernels: where the words of an accumulator are. See accumulator.cl.

/// An exact sum: a word of flags, then `digits` words, the first of which counts units of 2^lowest.
struct FixedPoint {
  i32 word;
  i32 lowest;
  i32 digits;
};

enum { NO_WORD = -1 };

/// The Wide sum of the coordinates on an axis, the complement of their start, and their stop.
enum { AXIS_SUM = 0, AXIS_START = 2, AXIS_STOP = 3, AXIS_WORDS = 4 };

/// The words of a cell's record, and of the record that a row has for all its planes. What is not kept is at
/// NO_WORD.
struct AccumulatorFormat {
  i64 rows;
  i64 planes;
  i32 rank;
  i32 cell_words;
  i32 count;
  i32 missing;
  i32 wrapped;
  /// The least, then the greatest.
  i32 extremes;
  /// Those of the least, the greatest and NaN.
  i32 positions;
  struct FixedPoint sum;
  struct FixedPoint squares;
  /// The first axis's; the others follow.
  struct FixedPoint moments;
  i32 row_words;
  /// AXIS_WORDS for each axis of the labels.
  i32 coordinates;
  /// A Wide for each pair of axes.
  i32 products;
  /// Whether those sums can pass 64 bits.
  i32 may_carry;
};

/// The first words of an accumulator tell the host what went wrong.
enum {
  /// Whether a field was too narrow.
  ACCUMULATOR_OUT_OF_RANGE = 0,
  /// The complement of the first row whose integer sum overflows.
  ACCUMULATOR_OVERFLOWED = 1,
  /// With padding to a cache line.
  ACCUMULATOR_HEADER_WORDS = 16
};

enum { FINALIZE_GROUP_SIZE = 128 };
