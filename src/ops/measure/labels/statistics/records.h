// Shared by host code and kernels: what one read of the data leaves for a table to be made from.

/// Sums of powers of (value - shift), which lose nothing to a large mean.
struct Powers {
  f64 shift;
  f64 first;
  f64 second;
};

/// One label in one plane. NaN counts in `count` and nowhere else.
struct Tally {
  i64 count;
  i64 valid;
  f64 sum;
  /// For integers, the sum modulo 2^64.
  u64 wrapped;
  /// About the mean, once a read has ended.
  struct Powers powers;
  /// As order_of gives them.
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
struct Span {
  f64 coordinate_sum;
  i64 start;
  i64 stop;
};
