#pragma once

// The vectorised core of the costs on the CPU.

#include <span>

#include "flow/segments.hpp"

namespace voxpace::flow_detail {

/// Horizontal displacements that are summed together.
inline constexpr i64 shifts_at_once = 8;
/// How far past a run's end a vector may be read, in elements.
inline constexpr i64 vector_slack = 64;

/// Frames of uint8, uint16, uint64 or float64 with dense rows. Those of `b` are extended sideways by their
/// end pixels, as far as the shifts reach.
struct PaddedFrames {
  Array a;
  Array b;
  i64 margin;
};

/// For each of `shifts_at_once` displacements from (dx, dy) rightwards, the absolute differences summed over
/// the runs. `sums` is float64 for float64 frames, and otherwise uint64, which saturates.
void sum_distances(const PaddedFrames& frames, std::span<const Run> runs, i64 dy, i64 dx, void* sums);

}  // namespace voxpace::flow_detail
