#pragma once

// The steps that changes, Patch and History are made of. Each `array`, `before` and `after` here is a
// Region::of a whole one, and each `share` is the step's part of the call in progress reports.

#include <memory>

#include "ops/diff/patch_data.hpp"
#include "runtime/job.hpp"

namespace voxpace::diff_detail {

/// Two arrays that have been read once, so that the size of their difference is known before it is collected.
class Comparison {
 public:
  virtual ~Comparison() = default;

  const Totals& totals() const { return totals_; }
  /// Fills dense arrays on the job's device. Both steps need at least one change.
  virtual void list(const Region& region, const ChangesView& out, double share) const = 0;
  virtual void record(const PatchData& patch, double share) const = 0;

 protected:
  Totals totals_ = no_tiles;
};

/// The arrays may be anywhere.
std::unique_ptr<Comparison> compare(Job& job, const View& before, const View& after, double share);

/// A patch on the job's device, from two whole arrays.
PatchData make_patch(Job& job, const View& before, const View& after, const Region& region, double share);

// These take an array on the host or on the job's device, and a patch with changes anywhere.

/// The patch in the same memory as the array. It is copied only if it must be.
PatchData colocated(Job& job, const View& array, PatchData patch);
/// The number of the patch's voxels that do not hold that side's value.
i64 count_mismatches(Job& job, const View& array, const PatchData& patch, Side side, double share);
/// Writes that side's values. A failure or a cancel may leave some written.
void write_values(Job& job, const View& array, const PatchData& patch, Side side);
/// Turns the other side's values into this side's, all or none, and waits for that. `working` is the array
/// or a copy of it, from to_patchable().
void replace_values(Job& job, const View& working, const View& array, const PatchData& patch, Side side);

/// Where to patch an array. One on the host is left there, so that only the patch crosses the bus.
Array to_patchable(Job& job, const View& array);

/// Launches every kernel once on a few voxels, as some drivers compile only then.
void warm_up(Job& job, DType dtype);

// What each kind of device provides. The arrays and the patch are in its memory.

namespace cpu {
std::unique_ptr<Comparison> compare(Job& job, const Array& before, const Array& after, double share);
i64 count_mismatches(Job& job, const View& array, const PatchData& patch, Side side, double share);
void write_values(Job& job, const View& array, const PatchData& patch, Side side);
/// What the array holds at the patch's voxels.
Array gather_values(Job& job, const View& array, const PatchData& patch, double share);
/// The flat indices of those voxels. `shape` is that of the patch's region.
Array list_indices(Job& job, const Dims& shape, const PatchData& patch, double share);
}  // namespace cpu

namespace device {
std::unique_ptr<Comparison> compare(Job& job, const Array& before, const Array& after, double share);
i64 count_mismatches(Job& job, const View& array, const PatchData& patch, Side side, double share);
void write_values(Job& job, const View& array, const PatchData& patch, Side side);
}  // namespace device

}  // namespace voxpace::diff_detail
