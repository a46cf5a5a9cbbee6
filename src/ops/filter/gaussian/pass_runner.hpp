#pragma once

// What the CPU path and the GPU driver each provide: passes over arrays that the job holds.

#include <bit>
#include <memory>

#include "core/axes.hpp"
#include "ops/filter/gaussian/plan.hpp"
#include "runtime/job.hpp"

namespace voxpace::gaussian_detail {

/// The operands of a pass's axes. Strides are in elements. In direct and band passes, `counter` is the flat
/// index of a sample. In a recursion, it is for the runner's own use.
enum Operand : u8 { source, target, counter };

/// An array is up to 32 zones of flat indices, and this has a bit for each.
using Zones = u32;
inline constexpr Zones all_zones = ~Zones{0};

/// The shift that takes a flat index to its zone.
inline i32 zone_shift(const View& array) { return std::bit_width(static_cast<u64>(array.size() - 1) / 32); }

/// What all passes have. The arrays are of any types, and share no memory, except in the CPU's IirPass.
struct PassArrays {
  View from;
  View to;
  /// The value beyond constant borders.
  double outside = 0;
  /// Whether to look out for non-finite samples in `from`.
  bool checks_samples = false;
  double share = 0;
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

/// A pass that takes its arrays as planes. The extents are those of the results.
struct PlanePass : PassArrays {
  Axis down;
  /// A row, in which `channels` lines are interleaved.
  Axis across;
  i64 channels;
  Axes others;
};

/// Direct (FIR) filters down and across planes. Either may be the filter that changes nothing.
struct FirPass : PlanePass {
  const LineFilter& down_filter;
  const LineFilter& across_filter;
};

/// What a ResamplePass does along one axis, as in a BandPass.
struct Resampling {
  /// Null to leave the axis alone.
  const Decimation* decimation;
  Border border;
  i64 first;
};

/// For a GPU: the two BandPasses that take planes to a coarser grid, or back, as one.
struct ResamplePass : PlanePass {
  bool expands;
  Resampling columns, rows;
};

/// A Band along one axis, on which the two arrays may differ in length.
struct BandPass : PassArrays {
  const Band& band;
  Border border;
  /// The position at which the first block's window starts.
  i64 first;
  /// Its extent is that of the results.
  Axis line;
  /// The other axes that are slower in `to`, and those that are faster.
  Axes slower, faster;
};

/// Removes and returns the fastest axis that is long enough to fill vectors, or else the longest.
Axis take_row(Axes& axes);

class PassRunner {
 public:
  virtual ~PassRunner() = default;
  virtual void run(const IirPass& pass) = 0;
  virtual void run(const FirPass& pass) = 0;
  virtual void run(const BandPass& pass) = 0;
  /// Where a pass that checks its samples may have met a non-finite one, or one large enough to overflow
  /// later. With all zones, the pass may have given up.
  virtual Zones flagged_zones() = 0;
};

std::unique_ptr<PassRunner> cpu_runner(Job& job, DType real);
/// For the passes that apply a plan from one type to another.
std::unique_ptr<PassRunner> gpu_runner(Job& job, const GaussianPlan& plan, DType from, DType to);

}  // namespace voxpace::gaussian_detail
