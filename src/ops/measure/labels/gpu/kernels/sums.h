// Shared by host code and kernels.

/// How accumulate_sums covers the pixels. Strides count elements, of the keys and then of the values.
struct SumsGeometry {
  /// The pixel axes other than x and y.
  struct AxisTable slices;
  i64 width;
  i64 height;
  i64 x_stride[2];
  i64 y_stride[2];
  i64 plane_stride;
  /// Tiles along each axis.
  i64 plane_tiles;
  i64 x_tiles;
  i64 y_tiles;
  /// A tile's steps, each of which moves down a line, or along x if there is only one line.
  i32 steps;
  /// How many of a group's warps take different planes of the same pixels.
  i32 plane_warps;
};
