#pragma once

// A step of a history. The volume always holds one side of the step to be taken, so a delta keeps only the
// XOR of the two, which takes either to the other. Each dirty tile has one of three forms:
//
// - sparse: the positions of the changes, and the XOR at each;
// - runs, if there are fewer of them: the positions at which the XOR changes, and its value from there on;
// - whole, if neither is smaller: no positions, and the XOR at every voxel.
//
// Every device makes the same bytes. Each array here is the delta's Region::of a whole one.

#include "ops/diff/patch_data.hpp"
#include "runtime/job.hpp"

namespace voxpace::diff_detail {

/// Its `totals.changes` counts the values that are stored.
struct Delta : TileData {
  /// The number of voxels that change.
  i64 count = 0;
  /// Their bounding box in the whole array; with no changes, that of the region.
  Box box = region.box;

  /// Of the storage.
  i64 nbytes() const;
  /// Parts of the storage, as bytes. Each dirty tile has a flag that says whether it holds runs.
  View values() const { return part(values_start(), value_bytes()); }
  View run_flags() const { return part(values_start() + value_bytes(), totals.dirty_tiles); }

  /// Adds to the count and the box.
  void include(const Footprint& footprint);
};

// What each kind of device provides. The arrays and the delta, which has changes, are in its memory.
//
// - count_differences counts those of the delta's voxels at which two arrays differ.
// - apply_delta XORs an array with the delta. `second` is empty, or an array that is equal to the first at
//   the delta's voxels and is kept so.

namespace cpu {
Delta make_delta(Job& job, const View& before, const View& after, const Region& region, double share);
Delta to_delta(Job& job, const PatchData& patch);
i64 count_differences(Job& job, const Delta& delta, const View& first, const View& second, double share);
void apply_delta(Job& job, const Delta& delta, const View& array, const View& second = {});

/// Takes a position, its old value and its new value.
using ChangeVisitor = FunctionRef<void(i64, const std::byte*, const std::byte*)>;
/// Visits the changes in order.
void list_changes(const Delta& delta, const View& before, ChangeVisitor visit);
}  // namespace cpu

namespace device {
/// An XOR cannot simply be repeated after a failure, so each write records which tiles it has done.
struct WriteLog {
  /// A u64 for each dirty tile: the ticket of the last write that did it.
  Array stamps;
  /// Above that of any earlier write.
  u64 ticket = 0;
};

Delta make_delta(Job& job, const View& before, const View& after, const Region& region, double share);
i64 count_differences(Job& job, const Delta& delta, const View& first, const View& second, double share);
/// A roll back takes back what the log's write has done, and may be repeated.
void apply_delta(Job& job, const Delta& delta, const View& array, const View& second, const WriteLog& log,
                 bool is_roll_back);
}  // namespace device

}  // namespace voxpace::diff_detail
