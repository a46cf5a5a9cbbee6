// Shared by host code and kernels: where the words of a ledger are. See ledger.cl.

/// An exact sum: a word of flags, then `digits` words, the first of which counts units of 2^lowest.
struct Window {
  i32 word;
  i32 lowest;
  i32 digits;
};

enum { NO_WORD = -1 };

/// The words of a cell, and of a region. What is not kept is at NO_WORD.
struct LedgerLayout {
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
  struct Window sum;
  struct Window squares;
  /// The first axis's; the others follow.
  struct Window moments;
  i32 region_words;
  /// The start, then the stop.
  i32 bounds;
  struct Window coordinates;
};

/// The first words of a ledger tell the host what went wrong.
enum {
  /// Whether a window was too narrow.
  LEDGER_SPILLED = 0,
  /// The complement of the first row whose integer sum overflows.
  LEDGER_OVERFLOWED = 1,
  /// With padding to a cache line.
  LEDGER_HEADER_WORDS = 16
};

enum { SETTLE_GROUP_SIZE = 128 };
