// Shared by host code and kernels.

/// What every work-item that compares strided arrays would otherwise work out from their AxisTable.
struct RowAids {
  /// Of each extent, as (2⁶⁴ - 1) / extent.
  u64 reciprocal[AXIS_TABLE_RANK];
  /// For each array, the offset just past its highest byte.
  i64 end[2];
};
