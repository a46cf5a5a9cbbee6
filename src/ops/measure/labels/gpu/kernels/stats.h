// Shared by host code and kernels.

/// A subtile is a box of 512 pixels in three axes. A warp holds it as 16 items in each lane. A pixel's number
/// in the subtile has its lane in the low bits and its item in the high ones, and is also its three
/// coordinates side by side.
enum { SUBTILE_AXES = 3, LANE_BITS = 5, ITEM_BITS = 4, SUBTILE_BITS = LANE_BITS + ITEM_BITS };

/// How accumulate_stats covers the pixels. Strides count elements.
struct StatsGeometry {
  /// The subtile's axes, and then the others.
  struct AxisTable pixels;
  /// The pixels in C order, to find the value at a position.
  struct AxisTable by_position;
  i64 plane_stride;
  /// How far each bit of an item's number moves in the keys and in the values.
  i64 item_stride[ITEM_BITS][2];
  /// From one subtile of a tile to the next.
  i64 subtile_stride[AXIS_TABLE_OPERANDS];
  /// Where each coordinate starts in a pixel's number, and where the last ends.
  i32 first_bit[SUBTILE_AXES + 1];
  /// A tile is a row of `subtiles` subtiles, each `subtile_step` from the last, and spans 2^tile_bits pixels.
  i32 subtile_step[SUBTILE_AXES];
  i32 tile_bits[SUBTILE_AXES];
  i32 subtiles;
};
