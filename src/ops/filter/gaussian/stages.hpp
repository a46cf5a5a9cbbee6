#pragma once

// A stage takes a host array through the device, for some of the filters of an arranged plan.

#include <exception>

#include "ops/filter/gaussian/plan.hpp"
#include "runtime/job.hpp"

namespace voxpace::gaussian_detail {

/// What a stage does about bad samples.
enum class BadSamples : u8 {
  /// There are none.
  absent,
  /// It throws MetBadSamples.
  stop,
  /// It has all the filters, so that each slab can deal with its own.
  handle
};

struct MetBadSamples : std::exception {};

/// Whether the device had room for a call.
template <class Call>
bool fits_device(const Call& call) {
  try {
    call();
  } catch (const OutOfMemory&) {
    return false;
  }
  return true;
}

struct Stage {
  Plan plan;
  View from;
  View to;
  BadSamples bad_samples;
  double share;
};

/// Where slabs may cut the lines of a stage.
enum class Cuts : u8 {
  nowhere,
  /// Only where the bits stay the same: for a recursion, between pieces that have halos.
  exact,
  /// A recursion then keeps its accuracy, but not its bits.
  anywhere
};

/// Slabs begin at multiples of `unit` samples, and need `halo` such units on either side.
struct AxisCut {
  i64 unit;
  i64 halo;
};

AxisCut cut_of(const AxisFilter& along, DType real, Cuts cuts);

/// Filters slabs with halos. `from` may be `to` only if lines are cut nowhere.
void stream_with_halos(Job& job, const Stage& stage, Cuts cuts);

/// For one recursion whose pieces have carries. It reads `from` twice, and that may be `to`. It cannot handle
/// bad samples. False, with nothing written, if the device has no room for a piece or for a line's carries.
bool stream_with_carries(Job& job, const Stage& stage);

}  // namespace voxpace::gaussian_detail
