#pragma once

// What the CPU path and the GPU driver each provide: passes over arrays that the job holds.

#include <memory>

#include "core/axes.hpp"
#include "ops/filter/gaussian/plan.hpp"
#include "runtime/job.hpp"

namespace voxpace::gaussian_detail {

/// The operands of a pass's axes. Strides are in elements, and `counter` is for an engine's own use.
enum Operand : u8 { source, target, counter };

/// What all passes have. The arrays are of any types, and share no memory unless the engine allows it.
struct PassArrays {
  View from;
  View to;
  /// The value beyond constant borders.
  double outside;
  /// Whether to look out for bad samples in `from`.
  bool watches;
  double share;
};

/// A recursive filter along one axis.
struct LinePass : PassArrays {
  const Filter& filter;
  LineLayout layout;
  Axis line;
  /// Slowest first. The last `faster_axes` of them lie closer in `to` than the samples of a line do.
  Axes others;
  int faster_axes;
};

/// Direct filters down and across planes. Either may be the filter that changes nothing.
struct PlanePass : PassArrays {
  const Filter& down_filter;
  const Filter& across_filter;
  Axis down;
  /// A row, in which `channels` lines are interleaved.
  Axis across;
  i64 channels;
  Axes others;
};

/// Removes and returns the fastest axis that is long enough to fill vectors, or else the longest.
Axis take_row(Axes& axes);

class Engine {
 public:
  virtual ~Engine() = default;
  virtual void run(const LinePass& pass) = 0;
  virtual void run(const PlanePass& pass) = 0;
  /// Whether the two arrays of a LinePass may be the same.
  virtual bool recurses_in_place() const = 0;
  /// Whether a pass that watches has met a bad sample, or perhaps one nearly as large. If so, its output is
  /// of no use.
  virtual bool met_bad_samples() = 0;
};

std::unique_ptr<Engine> cpu_engine(Job& job, DType real);
std::unique_ptr<Engine> gpu_engine(Job& job, DType real);

}  // namespace voxpace::gaussian_detail
