// Shared by host code and kernels.

/// A brick spans three axes, and a warp holds it with 16 pixels in each lane. A pixel's number in the brick
/// has its lane in the low bits and its slot in the high ones, and is also its three coordinates side by
/// side.
enum { BRICK_AXES = 3, LANE_BITS = 5, SLOT_BITS = 4, BRICK_BITS = LANE_BITS + SLOT_BITS };

/// How tally_bricks covers a scene. Strides count elements.
struct BrickGeometry {
  /// The brick's axes, and then the others.
  struct AxisTable pixels;
  /// The pixels in C order, to find the value at a position.
  struct AxisTable by_position;
  i64 plane_stride;
  /// How far each bit of a slot's number moves in the keys and in the values.
  i64 slot_stride[SLOT_BITS][2];
  /// From one brick of a tile to the next.
  i64 brick_stride[AXIS_TABLE_OPERANDS];
  /// Where each coordinate starts in a pixel's number, and where the last ends.
  i32 first_bit[BRICK_AXES + 1];
  /// A tile is a row of `bricks` bricks, each `brick_step` from the last, and spans 2^tile_bits pixels.
  i32 brick_step[BRICK_AXES];
  i32 tile_bits[BRICK_AXES];
  i32 bricks;
};
