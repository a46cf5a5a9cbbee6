#pragma once

// The one way to run a filter: an operation whose result has its input's shape. The filter says what it
// returns and how far it reaches, and has a body for each kind of device. The executor does the rest: the
// device, `out` and its overlap with an input, allocation, streaming, and progress.

#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "runtime/job.hpp"

namespace voxpace::exec {

/// What a result depends on along one axis.
struct Reach {
  static constexpr i64 whole_line = std::numeric_limits<i64>::max();

  /// The samples on either side.
  i64 halo = 0;
  /// Whether the line goes on at its other end.
  bool wraps = false;
  /// Lines are cut only at multiples of this, for a body whose rounding depends on where its tiles begin.
  i64 alignment = 1;
};

/// What a body works on: a whole array, or a slab with its halo, whose edges it treats as borders.
struct FilterBox {
  /// Of one shape, and not empty. The job holds them, and their elements are aligned.
  std::span<const View> inputs;
  View out;
  /// The inputs' axes from the slowest in memory to the fastest. It is the same for every slab of a call.
  Dims order;
};

struct Filter {
  /// Its launches or tasks have shares that add up to 1.
  using Body = std::function<void(Job&, const FilterBox&)>;

  DType result;
  /// One for each axis, or none if each result depends on the samples at its own place alone.
  std::vector<Reach> reach = {};
  Body cpu;
  Body gpu;
  /// A guess at what the GPU body allocates for each sample. It only sizes the first slab.
  double scratch_bytes = 0;
  /// Whether the bodies take any strides, and an `out` that overlaps an input. If not, each array of a box
  /// is dense with its axes in `order`, and `out` stands apart.
  bool takes_any_layout = false;
  /// Replaces stream_filter, for a filter that streams in several passes. Its box is the whole call, with the
  /// arrays wherever they are.
  Body stream = {};
  /// If above 0, each sample has this many results. They lie along a new first axis, the slowest in memory.
  i64 components = 0;
};

struct ResultLayout {
  Dims shape;
  Dims order;
};

/// The shape and memory order of a filter's result, for inputs with these.
ResultLayout result_layout(const Filter& filter, const Dims& shape, const Dims& order);

/// Filters inputs of one shape. The result is `out` if there is one, which may overlap the inputs. Otherwise
/// it is a new array where the first input is, in that input's memory order.
Array run_filter(const Context& context, const Filter& filter, std::span<const View> inputs,
                 const View* out = nullptr);

/// Takes arrays through the job's device in slabs, as `share` of the job. If `box.out` overlaps an input that
/// later slabs still need, the results wait on the host until the last, so a failure loses nothing.
void stream_filter(Job& job, const Filter& filter, const FilterBox& box, double share = 1);

}  // namespace voxpace::exec
