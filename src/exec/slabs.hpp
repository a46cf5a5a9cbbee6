#pragma once

// Streams host arrays that do not fit a device through it in slabs. An operation says how its work may be
// cut and what a slab needs, and handles each slab as it would a whole array that is already on the device.

#include <span>
#include <vector>

#include "core/function_ref.hpp"
#include "core/shape.hpp"
#include "runtime/job.hpp"

namespace voxpace {

struct Section {
  Dims origin;
  Dims shape;

  /// This section of a view's last axes.
  View of(const View& view) const;
  /// Where it starts in a whole array, if it is a section of a chunk that starts at `chunk_origin`.
  Dims origin_from(const Dims& chunk_origin) const;
  Section first_axes(int count) const;
  Section last_axes(int count) const;
};

struct Slab {
  /// The cores of all slabs cover the shape once.
  Section core;
  /// The core with its halo, as far as that is inside the shape.
  Section padded;

  /// Where the core lies within `padded`.
  Section core_in_padded() const;
};

struct SlabPlan {
  Dims shape;
  /// The axes that may be cut, the most preferred first. With no halo, slabs come in this order of axes.
  Dims cut_order;
  /// What a slab needs beyond its core on each side of each axis; empty for nothing.
  Dims halo = {};
  /// A first guess at the device memory that a step allocates, in multiples of the slab's inputs.
  double working_space = 1;
};

/// Calls `step` for each slab, as `share` of the job, with the views that `inputs` names for it. Those that
/// were elsewhere are now on the job's device, with no gaps and in their own memory order, and the next slab
/// is uploaded meanwhile. The shares of one step's launches add up to 1.
///
/// If the device runs out of memory, the slab is cut in two and tried again, so a step must change nothing
/// until its last allocation has worked. `inputs` is called for slabs of any size, and should only slice.
void for_each_slab(Job& job, const SlabPlan& plan, FunctionRef<std::vector<View>(const Slab&)> inputs,
                   FunctionRef<void(const Slab&, std::span<const View>)> step, double share = 1);

/// Makes a call, and says whether the device had room for it.
bool fits_device(FunctionRef<void()> call);

/// The one rule for when to stream. It runs `whole`, unless an input is on the host and the job's device has
/// no room, and then `in_slabs`. `whole` must not have touched an output when it runs out of memory.
void whole_or_in_slabs(Job& job, std::span<const View> inputs, FunctionRef<void()> whole,
                       FunctionRef<void()> in_slabs);

}  // namespace voxpace
