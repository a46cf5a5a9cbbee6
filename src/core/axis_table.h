// Shared by host code and kernels: a set of axes that a kernel walks by one flat index.

enum { AXIS_TABLE_RANK = 10, AXIS_TABLE_OPERANDS = 3 };

/// The axes, fastest first. Each has a stride for up to three operands.
struct AxisTable {
  i64 rank;
  i64 extent[AXIS_TABLE_RANK];
  i64 stride[AXIS_TABLE_RANK][AXIS_TABLE_OPERANDS];
};
