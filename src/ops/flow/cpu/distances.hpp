#pragma once

// The vectorised core of the costs on the CPU.

#include <span>

#include "ops/flow/cpu/segments.hpp"

namespace voxpace::flow_detail {

/// Horizontal displacements that are summed together.
inline constexpr i64 shifts_at_once = 8;
/// How far past a run's end a vector may be read, in elements.
inline constexpr i64 vector_slack = 64;

/// Frames [y, x, channel] of uint8, uint16, uint64 or float64 whose dense rows have one pitch. `b` is
/// extended by its edge pixels as far as the margins, and then by all that is read and ignored. Larger
/// displacements see nothing new.
struct PaddedFrames {
  Array a;
  Array b;
  i64 margin_y;
  i64 margin_x;
};

/// The rows from `top` up to `bottom` of a dense square of costs: float64, or else uint64, which saturate.
struct WindowRows {
  void* window;
  DType dtype;
  i64 side;
  i64 top;
  i64 bottom;
};

/// Fills them with the absolute differences summed over some runs.
void sum_distances(const PaddedFrames& frames, std::span<const Run> runs, const WindowRows& rows);

}  // namespace voxpace::flow_detail
