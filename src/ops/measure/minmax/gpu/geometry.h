// Shared by host code and kernels.

/// A Sweep as the kernels see it. Strides and starts are in elements.
struct SweepGeometry {
  struct AxisTable others;
  i64 start[AXIS_TABLE_OPERANDS];
  i64 line_stride[AXIS_TABLE_OPERANDS];
  i64 line_length;
  i64 lines;
  i64 chunks;
  i32 chunk_length;
  /// Work-items that share one chunk.
  i32 team_size;
};

enum { MINMAX_GROUP_SIZE = 256, MINMAX_SLOTS_PER_ITEM = 16, MINMAX_POSITIONS_IN_KEY = 1 << 16 };
