#pragma once

// The inner loops of the CPU's passes.

#include <span>

#include "ops/segment/distance/transform.hpp"

namespace voxpace::distance_detail {

/// The near search looks at most this far along a line. It reads that far beyond its keys, and most_lanes
/// more.
inline constexpr i64 longest_near_reach = 128;
/// The most keys that it takes at once.
inline constexpr i64 most_lanes = 32;

/// Finds the best for `count` keys, whose neighbours along their lines are `step` keys apart, by looking
/// outwards while a better one is possible. Returns false if that is too far to pay, or if no vector holds
/// keys of this kind. `best` has room for most_lanes more.
bool search_near(KeyKind kind, const Metric& metric, const void* keys, i64 count, i64 step, void* best);

/// Turns squares into distances.
void take_roots(std::span<const f32> squares, f32 unit, f32* distances);

}  // namespace voxpace::distance_detail
