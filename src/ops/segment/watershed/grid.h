// Shared by the host and the kernels: the samples, their tiles and their neighbours.

#define WATERSHED_AXES 8

// A dense array, cut into tiles whose sides are powers of two. Its axes run from the fastest to the slowest.
typedef struct {
  u32 extent[WATERSHED_AXES];
  u32 stride[WATERSHED_AXES];
  i32 tile_bits[WATERSHED_AXES];
  u32 tiles[WATERSHED_AXES];
  u32 tile_stride[WATERSHED_AXES];
  // How a tile's colour changes from one tile to the next. Tiles of one colour never touch.
  u32 colour_flip[WATERSHED_AXES];
} Grid;

// A set of sides has two bits for each axis.
#define LOW_SIDE(axis) (1u << 2 * (axis))
#define HIGH_SIDE(axis) (2u << 2 * (axis))

typedef struct {
  // The sides that it lies towards.
  u32 sides;
  // What to add to an index into the array, modulo 2^32, and to one into a tile.
  u32 step;
  i32 step_in_tile;
} Neighbour;

// Turns a value's bits into a level, which is an unsigned number in the order of flooding.
typedef struct {
  KeyRule order;
  // The bits to invert, for a descending flood.
  u64 flip;
} Encoding;

// In place of a count of steps: no marker has reached the sample yet, or none ever may.
#define UNREACHED 0xfffffffeu
#define BLOCKED 0xffffffffu
