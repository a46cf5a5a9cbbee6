// Shared by host code and kernels: a tile of pixels for one warp. Its lanes cover a patch of the first two
// axes, and each walks along one axis, so that it stays in a label for long. A lane's pixels are its items,
// and each ITEMS of them make a compact subtile.

enum { TILE_AXES = 3, LANE_BITS = 5, ITEM_BITS = 4, ITEMS = 1 << ITEM_BITS };

/// Strides count elements.
struct TileGeometry {
  /// The tile's axes, and then the others.
  struct AxisTable pixels;
  i64 planes;
  i64 plane_stride;
  /// From one item to the next, for each operand and along each axis. The one step that is not 0 is
  /// 2^step_bits.
  i64 item_stride[AXIS_TABLE_OPERANDS];
  i32 item_step[TILE_AXES];
  i32 step_bits;
  /// These low bits of a lane's number are its first coordinate, and the rest its second.
  i32 x_bits;
  /// A tile spans 2^tile_bits pixels.
  i32 tile_bits[TILE_AXES];
  /// Of each lane in a whole tile.
  i32 items;
  /// Four bits for each axis here, which say what axis of the labels it is.
  u32 label_axes;
};

enum { MOST_GPU_BIN_BITS = 8 };
