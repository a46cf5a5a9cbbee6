#pragma once

// What the CPU path and the GPU driver each provide: passes over arrays that the job holds.

#include <memory>

#include "core/axes.hpp"
#include "ops/filter/gaussian/plan.hpp"
#include "runtime/job.hpp"

namespace voxpace::gaussian_detail {

/// The operands of a pass's axes. Strides are in elements, and `counter` is for a runner's own use.
enum Operand : u8 { source, target, counter };

/// What all passes have. The arrays are of any types, and share no memory unless the runner allows it.
struct PassArrays {
  View from;
  View to;
  /// The value beyond constant borders.
  double outside;
  /// Whether to look out for non-finite samples in `from`.
  bool checks_samples;
  double share;
};

/// A recursive (IIR) filter along one axis.
struct IirPass : PassArrays {
  const LineFilter& filter;
  LineLayout layout;
  Axis line;
  /// Slowest first. The last `faster_axes` of them lie closer in `to` than the samples of a line do.
  Axes others;
  int faster_axes;
};

/// Direct (FIR) filters down and across planes. Either may be the filter that changes nothing.
struct FirPass : PassArrays {
  const LineFilter& down_filter;
  const LineFilter& across_filter;
  Axis down;
  /// A row, in which `channels` lines are interleaved.
  Axis across;
  i64 channels;
  Axes others;
};

/// Removes and returns the fastest axis that is long enough to fill vectors, or else the longest.
Axis take_row(Axes& axes);

class PassRunner {
 public:
  virtual ~PassRunner() = default;
  virtual void run(const IirPass& pass) = 0;
  virtual void run(const FirPass& pass) = 0;
  /// Whether the two arrays of an IirPass may be the same.
  virtual bool recurses_in_place() const = 0;
  /// Whether a pass that checks its samples has met a non-finite one, or one nearly as large as no-data
  /// values. If so, its output is of no use.
  virtual bool met_nonfinite() = 0;
};

std::unique_ptr<PassRunner> cpu_runner(Job& job, DType real);
std::unique_ptr<PassRunner> gpu_runner(Job& job, DType real);

}  // namespace voxpace::gaussian_detail
