// Shared by host code and kernels: where the words of an accumulator are. See accumulator.cl.

enum { NO_WORD = -1, DIGIT_BITS = 30 };

/// An exact sum in `digits` words, the first of which counts units of 2^lowest.
struct FixedPoint {
  i32 word;
  i32 lowest;
  i32 digits;
};

/// The words of a cell's record, of the record that a row has for all its planes, and of a row's limits. What
/// is not kept is at NO_WORD.
struct AccumulatorFormat {
  i64 rows;
  i64 planes;
  i32 rank;
  /// Values must be below 2^highest.
  i32 highest;
  i32 cell_words;
  /// The pixels in the low half, and those with NaN in the high half.
  i32 counts;
  /// Flags for what the sum cannot hold.
  i32 infinities;
  struct FixedPoint sum;
  struct FixedPoint squares;
  /// The first axis's; the others follow.
  struct FixedPoint moments;
  i32 row_words;
  /// The sum of the coordinates, for each axis of the labels.
  i32 coordinates;
  /// The first pair of axes'; the others follow.
  struct FixedPoint products;
  i64 limit_words;
  /// For each axis, the complement of the start in the low half, and the stop in the high half.
  i32 bounds;
  /// For each plane, the complement of the least ordered_bits and then the greatest.
  i32 extremes;
};

/// The first words of an accumulator tell the host what went wrong.
enum {
  /// Whether the sums were too narrow for some float64.
  ACCUMULATOR_OUT_OF_RANGE = 0,
  /// The 32-bit complement of the first row whose integer sum overflows.
  ACCUMULATOR_OVERFLOWED = 1,
  /// With padding to a cache line.
  ACCUMULATOR_HEADER_WORDS = 16
};

enum { FINALIZE_GROUP_SIZE = 128 };
