// Shared by host code and kernels: what one read of the data leaves for a table to be made from.

enum { MOST_AXES = 8 };

// Kernels that make or search records use integers alone, and see only the bits of a float64.
#ifndef Float64
#define Float64 u64
#endif

/// The sums of (value - shift) and of its square. With a shift near the values, a large mean costs the
/// variance no precision.
struct ShiftedSums {
  Float64 shift;
  Float64 first;
  Float64 second;
};

/// One label in one plane. NaN counts in `count` and nowhere else.
struct CellStats {
  i64 count;
  i64 valid;
  Float64 sum;
  /// For integers, the sum modulo 2^64.
  u64 wrapped;
  /// Once a read has ended, the shift is the rounded mean, and `second` is about the exact one.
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
  struct Wide sum;
  i64 start;
  i64 stop;
};

/// The number of two axes, a <= b, among all such pairs. So there are pair_of(0, rank) of them.
FUNCTION i32 pair_of(i32 a, i32 b) { return b * (b + 1) / 2 + a; }

/// Means and variances cover all of float64's range. A cell is huge if it has a float64 so large that a sum
/// of squares might overflow, and its shifted sums are then those of its values times 2^HUGE_SCALE_EXPONENT.
enum { HUGE_SCALE_EXPONENT = -600 };

/// From the extremes of a cell of float64. One with an infinity is not huge, as its variance is NaN at any
/// scale.
FUNCTION bool is_huge(u64 least, u64 greatest) {
  // Scaled, the largest float64 is below 2^440 too. 2^63 squares of such numbers have a finite sum.
  const u64 sign_and_bias = 2048 + 1023;
  const u64 exponent = (~least > greatest ? ~least : greatest) >> 52;
  return exponent >= sign_and_bias + 440 && exponent < sign_and_bias + 1024;
}

/// A quantile lies between the values of two ranks, which are the same if it falls on one.
enum { SIDES = 2 };
