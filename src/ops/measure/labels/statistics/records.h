// Shared by host code and kernels: what one read of the data leaves for a table to be made from.

/// The sums of (value - shift) and of its square. With a shift near the values, a large mean costs the
/// variance no precision.
struct ShiftedSums {
  f64 shift;
  f64 first;
  f64 second;
};

/// One label in one plane. NaN counts in `count` and nowhere else.
struct CellStats {
  i64 count;
  i64 valid;
  f64 sum;
  /// For integers, the sum modulo 2^64.
  u64 wrapped;
  /// About the mean, once a read has ended.
  struct ShiftedSums shifted;
  /// As ordered_bits gives them.
  u64 least;
  u64 greatest;
};

/// The first position of each, or all ones if there is none.
struct Positions {
  u64 least;
  u64 greatest;
  u64 nan;
};

/// One label along one axis.
struct CoordinateStats {
  f64 coordinate_sum;
  i64 start;
  i64 stop;
};
