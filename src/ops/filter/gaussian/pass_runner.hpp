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

/// The most lines that a pass takes as interleaved in one row.
inline constexpr i64 most_channels = 4;

/// How the CPU takes a dense array with gaps, whose type is that of the work, as one of the two layers that
/// are filtered. Sets of samples are bits, as in gaps.h.
struct Layer {
  /// Each set is followed by so many words that may be read.
  static constexpr i64 spare_words = 9;

  /// The others are read as 0.
  const u64* valid;
  /// The index in that set of the first sample, if only a box is filtered.
  i64 first;
  /// A valid sample is read as 1 for the weights, and otherwise as `scale` times itself.
  bool is_weights;
  double scale;
  /// The results that matter, and the values that they are made from by the last filter. Null means all.
  const u64* wanted = nullptr;
  const u64* wanted_before_last = nullptr;
};

/// What all passes have. The arrays are of any types. They share no memory, except that on the CPU they may
/// be the same for an IirPass, or for a FirPass that only filters down and does not wrap.
struct PassArrays {
  View from;
  View to;
  /// The value beyond constant borders.
  double outside = 0;
  /// Whether to look out for non-finite samples in `from`.
  bool checks_samples = false;
  double share = 0;
  /// For the CPU, if not null: how to read `from`, and the results that matter. The others may be anything.
  const Layer* layer = nullptr;
  const u64* wanted = nullptr;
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

/// For a GPU: a FirPass that takes weighted means of the valid samples, in place of the steps of gaps/.
struct MeansPass : FirPass {
  /// What goes with each mean between passes, in dense arrays. Before the first, `states` is any mask.
  struct Layers {
    View weights = {}, states = {};
  };

  const GaussianPlan& plan;
  bool has_mask;
  Layers from_layers, to_layers;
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
