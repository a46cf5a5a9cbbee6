// Shared by host code and kernels.

enum {
  /// Values start with at most this many bits, which leaves room for their differences.
  FIXED_VALUE_BITS = 59,
  /// The bits of a weight that are below the point.
  FIXED_WEIGHT_BITS = 62
};

/// A filter along one axis of a dense array, or some of its taps.
typedef struct {
  Border line;
  i64 stride;
  i64 count;
  /// The value beyond a constant border.
  i64 outside;
  /// The sum of all the taps.
  i64 gain;
  i64 radius;
  i64 first_tap, end_tap;
} FixedPass;
