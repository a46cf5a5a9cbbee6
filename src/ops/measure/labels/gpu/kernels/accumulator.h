// Shared by host code and kernels: where the words of an accumulator are. See accumulator.cl.

/// An exact sum: a word of flags, then `digits` words, the first of which counts units of 2^lowest.
struct FixedPoint {
  i32 word;
  i32 lowest;
  i32 digits;
};

enum { NO_WORD = -1 };

/// The words of a cell's record, and of the record of a label along one axis. What is not kept is at NO_WORD.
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
  i32 axis_words;
  /// The start, then the stop.
  i32 bounds;
  struct FixedPoint coordinate_sum;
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
