// Shared by host code and kernels: what one read of the data leaves for a table to be made from.

enum { MOST_AXES = 8 };

/// An integer modulo 2^128. Sums of coordinates and their products are exact in it.
struct Wide {
  u64 low;
  u64 high;
};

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
  struct Wide sum;
  i64 start;
  i64 stop;
};

/// The number of two axes, a <= b, among all such pairs. So there are pair_of(0, rank) of them.
FUNCTION i32 pair_of(i32 a, i32 b) { return b * (b + 1) / 2 + a; }

FUNCTION struct Wide widened(i64 number) {
  const struct Wide result = {(u64)number, (u64)(number >> 63)};
  return result;
}

FUNCTION struct Wide wide_sum(struct Wide a, struct Wide b) {
  const struct Wide result = {a.low + b.low, a.high + b.high + (a.low + b.low < a.low ? 1 : 0)};
  return result;
}

FUNCTION struct Wide wide_negation(struct Wide a) {
  const struct Wide result = {0 - a.low, ~a.high + (a.low == 0 ? 1 : 0)};
  return result;
}

/// `b` is not negative.
FUNCTION struct Wide wide_product(struct Wide a, i64 b) {
  const struct Wide result = {a.low * (u64)b, a.high * (u64)b + high_product64(a.low, (u64)b)};
  return result;
}

FUNCTION f64 wide_to_float(struct Wide a) {
  const bool is_negative = (i64)a.high < 0;
  if (is_negative) a = wide_negation(a);
  return (is_negative ? -1 : 1) * ((f64)a.high * 0x1p64 + (f64)a.low);
}

/// Integers are added twice: modulo 2^64, which is exact, and in float64, which tells whether that wrapped.
FUNCTION f64 unwrapped(u64 wrapped, bool is_unsigned) {
  return is_unsigned ? (f64)wrapped : (f64)(i64)wrapped;
}

FUNCTION bool has_overflowed(u64 wrapped, f64 float_sum, bool is_unsigned) {
  return fabs(float_sum - unwrapped(wrapped, is_unsigned)) > 0x1p62;
}

/// For a cell of float64 values that has its extremes; see huge_values.hpp. One with an infinity is not huge,
/// as its variance is NaN at any scale.
FUNCTION bool is_huge(const GLOBAL struct CellStats* cell) {
  const u64 sign = (u64)1 << 63;
  const u64 outermost = ~cell->least > cell->greatest ? ~cell->least : cell->greatest;
  // Scaled, the largest float64 is below 2^440 too. 2^63 squares of such numbers have a finite sum.
  return outermost >= (f64_bits(0x1p440) | sign) && isfinite(f64_from_bits(outermost));
}

/// A product that the compiler cannot fuse with an addition, so that it rounds as on any other device.
FUNCTION f64 rounded_product(f64 a, f64 b) { return fma(a, b, 0.0); }

/// A quantile lies between the values of two ranks, which are the same if it falls on one.
enum { SIDES = 2 };

FUNCTION f64 place_of_quantile(f64 fraction, i64 count) {
  return rounded_product(fraction, (f64)(count - 1));
}

FUNCTION i64 rank_of_quantile(f64 fraction, i64 count, i32 side) {
  const f64 place = place_of_quantile(fraction, count);
  return (i64)(side == 0 ? floor(place) : ceil(place));
}
