#pragma once

#include <algorithm>
#include <cmath>

#include "core/numbers.hpp"

namespace voxpace::flow_detail {

/// A displacement in pixels: u to the right, v down.
struct Motion {
  f32 u = 0;
  f32 v = 0;

  friend Motion operator+(Motion a, Motion b) { return {a.u + b.u, a.v + b.v}; }
  friend Motion operator-(Motion a, Motion b) { return {a.u - b.u, a.v - b.v}; }
  friend Motion operator*(f32 factor, Motion a) { return {factor * a.u, factor * a.v}; }

  f32 city_block_length() const { return std::abs(u) + std::abs(v); }
  f32 longer_component() const { return std::max(std::abs(u), std::abs(v)); }
  Motion within(f32 limit) const { return {std::clamp(u, -limit, limit), std::clamp(v, -limit, limit)}; }
};

}  // namespace voxpace::flow_detail
