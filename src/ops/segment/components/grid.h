// Shared by host code and kernels: a dense block as one line of samples, in memory order.

enum { GRID_RANK = 8, NEIGHBOURS_PER_PASS = 4 };

/// Axes are numbered from the fastest, and those of one sample are left out. A set of axes has a bit for
/// each.
struct Grid {
  i32 size;
  i32 rank;
  /// Runs end where rows do. It is 1 if nothing joins along the fastest axis.
  u32 row_length;
  /// The one after the last axis is the size.
  u32 stride[GRID_RANK + 1];
  /// The strides that the same block would have in C order.
  u32 c_stride[GRID_RANK];
  /// The axes whose first, and whose last, samples touch the outside. All are 0 unless holes are wanted.
  u32 lower_borders;
  u32 upper_borders;
  i32 is_all_border;
};

/// An earlier row that touches each row.
struct Neighbour {
  /// How many samples earlier it starts.
  i32 offset;
  /// The axes along which it is a step back, and a step forward.
  u32 back_axes;
  u32 forward_axes;
  /// Whether its samples also touch those one column away.
  i32 has_diagonals;
};

struct Neighbours {
  i32 count;
  struct Neighbour of[NEIGHBOURS_PER_PASS];
};

/// How to compare samples for `by_value`.
struct ValueType {
  /// Bytes in a sample, or 0 if values do not matter.
  i64 size;
  /// A sample is NaN if these of its bits make a number above `infinity`.
  u64 magnitude;
  u64 infinity;
};
