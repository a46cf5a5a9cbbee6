// Shared by the host and the kernels: how samples are cut into tiles, and in which order those are taken.

struct Tiling {
  i64 samples;
  i64 tiles;
  i32 rounds;
  i32 is_forwards;
};
