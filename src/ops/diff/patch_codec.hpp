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

/// The patch may be anywhere.
void write_edit(FileWriter& file, const PatchData& patch);
/// A patch in host memory.
PatchData read_edit(FileReader& file, const ArrayKind& kind);

}  // namespace voxpace::diff_detail
