// Shared by host code and kernels: how the passes along lines are cut into tiles.

enum {
  // How far the near search looks beyond a band, before it gives up.
  NEAR_REACH = 64,
  WORD_BITS = 32
};

// A tile is 2^line_bits neighbouring lines, and as many places along them as make a group.
struct LineTiles {
  i64 lines;
  i64 length;
  // The elements from one sample of a line to the next.
  i64 inner;
  i64 tiles_along;
  i64 line_bits;
};
