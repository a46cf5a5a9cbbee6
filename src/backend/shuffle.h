// Shared by host code and kernels: the order of the tiles in a shuffled pass.

/// Takes the place of a kernel's `first_tile`. Runs of neighbouring tiles stay together, for the caches.
struct Shuffle {
  /// The launch's first place in the order.
  i64 first;
  /// Tiles past this many runs keep their places.
  u32 runs;
  i32 run_bits;
  /// The fewest bits that hold any run's number.
  i32 number_bits;
};

/// The tile at a place in the order.
FUNCTION i64 shuffled_tile(struct Shuffle order, i64 place) {
  if (place >> order.run_bits >= order.runs) return place;
  // Each step permutes the numbers of so many bits, and over half of those are runs. A stride would be
  // cheaper, but could fall in step with the planes of an array.
  const u32 mask = (u32)(((u64)1 << order.number_bits) - 1);
  u32 run = (u32)(place >> order.run_bits);
  do {
    for (i32 round = 0; round < 2; ++round) {
      run = (run * 0x9e3779b1U + 0x7f4a7c15U) & mask;
      run ^= run >> (order.number_bits / 2 + 1);
    }
  } while (run >= order.runs);
  return ((i64)run << order.run_bits) + (place & (((i64)1 << order.run_bits) - 1));
}
