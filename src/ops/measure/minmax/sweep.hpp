#pragma once

// Any reduction is one or two sweeps, then merges. A sweep cuts every line along one reduced axis into
// chunks, and writes each chunk's extremes to a slot of partials[slot][output]. Merges then join the slots,
// which also covers the other reduced axes. With a single slot, the sweep writes the result itself.

#include <vector>

#include "core/axes.hpp"
#include "runtime/job.hpp"
#include "voxpace/minmax.hpp"

namespace voxpace::minmax_detail {

/// What a sweep's strides step through, all in elements.
enum Operand : u8 { input, target, position };

struct Sweep {
  /// The reduced axis to walk along. Its target stride is the step from one chunk to the next.
  Axis line;
  /// Every other axis, in the input's memory order.
  Axes others;
  Offsets start{};
  i64 chunk_length = 1;
  /// The part of the input that this sweep reads.
  double share = 1;

  i64 chunks() const { return ceil_div(line.extent, chunk_length); }
  bool runs_along_rows() const { return line.stride[input] == 1; }
  /// How many of the fastest axes of `others` lie together as one dense run, and that run's length.
  std::pair<int, i64> dense_run() const;
};

/// The reduction of a chunk within a whole array.
struct Plan {
  DType dtype;
  NanPolicy nan;
  bool positions;
  Dims result_shape;
  /// The result's axes from the slowest in memory to the fastest, as they are in the input.
  Dims result_order = {};
  Dims target_strides = {};    // 0 along reduced axes
  Dims position_strides = {};  // 0 along kept axes
  i64 first_position = 0;

  bool keeps(int axis) const { return target_strides[axis] != 0; }
};

/// Throws ValueError for bad axes, an empty reduction or a chunk outside the whole.
Plan make_plan(const View& chunk, const Dims& origin, const Dims& whole_shape, const MinMaxOptions& options);

/// Where lines lie side by side in rows that are not a multiple of `row_multiple` bytes, or are shorter than
/// `least_row` bytes, several rows are taken as one, and a second sweep takes those left over.
std::vector<Sweep> plan_sweeps(const View& data, const Plan& plan, i64 row_multiple, i64 least_row);

/// Gives each chunk a slot, once the chunk lengths are set, and returns the number of slots.
i64 assign_slots(std::vector<Sweep>& sweeps, i64 outputs);

/// The two ways to run a plan: CPU tasks and GPU kernels.
class Engine {
 public:
  virtual ~Engine() = default;
  virtual std::vector<Sweep> sweeps_for(const View& data) const = 0;
  virtual void sweep(const View& data, const Sweep& sweep, const Extremes& partials) const = 0;
  /// How many slots one merge joins into one.
  virtual i64 fan_in(i64 slots, i64 outputs) const = 0;
  virtual void merge(const Extremes& from, i64 slots, i64 outputs, const Extremes& to) const = 0;
};

std::unique_ptr<Engine> cpu_engine(Job& job, const Plan& plan);
std::unique_ptr<Engine> gpu_engine(Job& job, const Plan& plan);

}  // namespace voxpace::minmax_detail
