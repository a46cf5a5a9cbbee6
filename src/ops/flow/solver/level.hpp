#pragma once

// The host's view of the flow's levels, and how it runs a step on one. The steps themselves are in steps/,
// written once for all devices.

#include <limits>
#include <type_traits>
#include <vector>

#include "core/shape.hpp"
#include "ops/flow/costs.hpp"
#include "voxpace/flow.hpp"

namespace voxpace::flow_detail {

#define GLOBAL
#include "ops/flow/solver/level.h"

#define NAME_STEP(name) name,
enum class Step : u8 { ALL_STEPS(NAME_STEP, NAME_STEP) };

/// A level on the job's device.
struct PlacedLevel {
  Plan plan;
  LevelOffsets offsets;
  /// All levels share this block. They also share most of the arrays in it, as they are solved in turn.
  Array memory;
  /// The part of it that must be 0 before the level is solved.
  View counters;
  /// Dense int32 [y, x].
  View rows;
  /// At least as many as there are; see piece_at.
  i64 pieces;

  View array(i64 offset, DType dtype, const Dims& shape) const {
    return memory.with_layout(dtype, {element_count(shape)}, {size_of(dtype)}, offset).reshaped(shape);
  }
};

/// The radius of the search at full size.
i64 finest_radius(const FramePair& frames, const SegmentFlowOptions& options);

/// The levels from full size down. `rows` has each pixel's segment, or is empty for a grid of `options.cell`.
std::vector<PlacedLevel> place_levels(Job& job, const FramePair& frames, const View& rows, i64 segments,
                                      const SegmentFlowOptions& options);

/// Fills the full size's images from dense frames on the job's device.
void load_frames(Job& job, const FramePair& frames, const PlacedLevel& finest);

/// Finds the levels' motions, from the smallest up. If they are on the host for lack of room on a GPU, the
/// searches stream through `cramped_gpu`.
void solve(Job& job, std::vector<PlacedLevel>& levels, Job* cramped_gpu);

/// Judges the vectors of a level that has been solved, and gives them on the job's device. The ids are a
/// grid's.
SegmentFlow conclude(Job& job, PlacedLevel& finest, Job* cramped_gpu);

/// The calls of a step: one for each pair of indices.
struct Calls {
  i64 lines;
  i64 columns = 1;
  /// The simple operations in a typical call.
  i64 work = 16;
  /// How many times more that can be on the costliest data.
  double spread = 1;
  double share = 0;
};

/// Starts to compile the kernels for the job's GPU, all at once.
void prepare_kernels(Job& job, DType frame_dtype);

void run_on_cpu(Job& job, const PlacedLevel& level, Step step, const Calls& calls, const View& operand);
void run_on_gpu(Job& job, const PlacedLevel& level, Step step, const Calls& calls, const View& operand);

inline void run(Job& job, const PlacedLevel& level, Step step, const Calls& calls, const View& operand = {}) {
  (job.on_gpu() ? run_on_gpu : run_on_cpu)(job, level, step, calls, operand);
}

/// The CPU's search fills this many rows of a window at once, and rounds their length up to this multiple.
inline constexpr i64 rows_at_once = PADDING_ROWS;
inline constexpr i64 columns_at_once = 16;

/// Fills int64 `costs[segment - first, dy, dx]` with the absolute differences of the textures.
void search_on_cpu(Job& job, PlacedLevel& level, i64 first, const View& costs, double share);

/// Most samples of the frames are within `half_range` of `middle`.
struct UsualRange {
  double middle;
  double half_range;

  /// Samples of up to 16 bits are compared with the middle as float32, and others in their own type.
  template <class T>
  auto middle_for() const {
    if constexpr (sizeof(T) <= 2) {
      return static_cast<f32>(middle);
    } else {
      constexpr T most = std::numeric_limits<T>::max();
      return middle < static_cast<double>(most) ? static_cast<T>(middle) : most;
    }
  }

  template <class T>
  auto half_range_for() const {
    return static_cast<std::conditional_t<std::is_same_v<T, f64>, f64, f32>>(half_range);
  }
};

/// Writes a dense frame's brightness to `image`, which is int16 [channel, y, x].
void load_on_cpu(Job& job, const View& frame, const UsualRange& range, const View& image);
void load_on_gpu(Job& job, const View& frame, const UsualRange& range, const View& image);

}  // namespace voxpace::flow_detail
