#pragma once

// The steps that changes, Patch and History are made of. Each `array`, `before` and `after` here is a
// Region::of a whole one, and each `share` is the step's part of the call in progress reports.

#include <concepts>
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

/// A patch or a delta in the same memory as the array. It is copied only if it must be.
template <std::derived_from<TileData> Tiles>
Tiles colocated(Job& job, const View& array, Tiles tiles) {
  const Array there =
      array.memory() == Memory::host ? job.to_host(tiles.storage) : job.to_device(tiles.storage);
  if (there.owner()) tiles.storage = there;
  return tiles;
}

/// Where to patch an array. One on the host is left there, so that only the patch crosses the bus.
Array to_patchable(Job& job, const View& array);

/// Calls `use(before, after)` with a few changed voxels on a GPU, in a layout for each variant of the
/// kernels. This is how to compile them ahead, as some drivers compile only at the first launch.
void for_each_kernel_variant(Job& job, DType dtype, FunctionRef<void(const View&, const View&)> use);
/// Does that for the kernels of changes and patches.
void compile_patch_kernels(Job& job, DType dtype);

// What each kind of device provides. The arrays and the patch, which has changes, are in its memory.
// count_mismatches counts the patch's voxels that do not hold that side's value. write_values writes those
// values, and a failure or a cancel may leave some written.

namespace cpu {
std::unique_ptr<Comparison> compare(Job& job, const Array& before, const Array& after, double share);
i64 count_mismatches(Job& job, const View& array, const PatchData& patch, Side side, double share);
void write_values(Job& job, const View& array, const PatchData& patch, Side side);
/// What the array holds at the patch's voxels.
Array gather_values(Job& job, const View& array, const PatchData& patch, double share);
/// The flat indices of those voxels.
Array list_indices(Job& job, const PatchData& patch, double share);
}  // namespace cpu

namespace device {
std::unique_ptr<Comparison> compare(Job& job, const Array& before, const Array& after, double share);
i64 count_mismatches(Job& job, const View& array, const PatchData& patch, Side side, double share);
void write_values(Job& job, const View& array, const PatchData& patch, Side side);
}  // namespace device

}  // namespace voxpace::diff_detail
