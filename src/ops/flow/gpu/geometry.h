// Shared by host code and kernels.

// A quad is four samples, one above the other. A tile is 32 × 16 pixels of one channel, with a quad for each
// work-item, and a block of up to 16 × 16 displacements.
enum {
  QUAD = 4,
  TILE_WIDTH = 32,
  TILE_QUADS_DOWN = 4,
  TILE_QUADS = TILE_WIDTH * TILE_QUADS_DOWN,
  TILE_HEIGHT = TILE_QUADS_DOWN * QUAD,
  TILE_PIXELS = TILE_QUADS * QUAD,
  BLOCK_MOST_WIDTH = 16,
  BLOCK_MOST_QUADS_DOWN = 4,
  TOTALS_PER_ITEM = 16
};

enum { NO_SEGMENT = -1 };

/// Strides are in elements.
struct FrameStrides {
  i64 y;
  i64 x;
  i64 channel;
};

struct CostGeometry {
  struct FrameStrides a;
  struct FrameStrides b;
  i32 height;
  i32 width;
  i32 channels;
  i32 border;
  i32 radius;
  i32 tiles_across;
  i32 block_width;
  i32 block_quads_down;
  i32 blocks_across;
  i32 blocks;
};
