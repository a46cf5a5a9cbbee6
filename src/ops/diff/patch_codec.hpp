#pragma once

// The fields that describe an array and its changes, in patch and history files alike.

#include "ops/diff/patch_data.hpp"
#include "storage/container.hpp"

namespace voxpace::diff_detail {

struct ArrayKind {
  DType dtype;
  Dims shape;
};

void write_kind(FileWriter& file, const ArrayKind& kind);
ArrayKind read_kind(FileReader& file);

/// Writes an edit, change by change. It is complete once it has been given `count` of them.
class EditWriter {
 public:
  EditWriter(FileWriter& file, DType dtype, const Region& region, i64 count);

  /// Positions come in ascending order.
  void add(i64 position, const std::byte* old_value, const std::byte* new_value);

 private:
  void start_block();
  void end_run();

  FileWriter& file_;
  i64 voxel_bytes_;
  i64 changes_left_;
  i64 block_changes_ = 0;
  i64 changes_in_block_ = 0;
  /// The block's content so far.
  Bytes runs_;
  Bytes old_planes_;
  Bytes new_planes_;
  i64 previous_run_end_ = 0;
  i64 run_start_ = 0;
  i64 run_end_ = 0;
};

/// The patch may be anywhere.
void write_edit(FileWriter& file, const PatchData& patch);
/// A patch in host memory.
PatchData read_edit(FileReader& file, const ArrayKind& kind);

}  // namespace voxpace::diff_detail
