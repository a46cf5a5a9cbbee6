#pragma once

#include <limits>

#include "core/numbers.hpp"

namespace voxpace::gpu {

/// The order in which a kernel takes its tiles. In a shuffled pass each launch is a fair sample of the data,
/// so its time foretells the next one's, and only the first launches assume the costliest data.
enum class Order : u8 {
  in_turn,
  shuffled_if_cut,
  /// For tiles whose neighbours would contend for the same atomics.
  shuffled,
};

/// A range of equal, independent tiles. A kernel runs one work-group per tile.
struct Pass {
  i64 tiles = 0;
  /// The work in one tile, in any unit that is the same for every pass of this kernel variant.
  double tile_cost = 1;
  /// How many times longer a tile can take on the costliest data than on the cheapest.
  double cost_spread = 1;
  Order order = Order::in_turn;
  /// The part of the whole call that this pass stands for, in progress reports.
  double share = 0;
  i64 max_tiles = std::numeric_limits<i32>::max();
};

}  // namespace voxpace::gpu
