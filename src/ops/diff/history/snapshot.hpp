#pragma once

#include <optional>

#include "ops/diff/history/delta.hpp"

namespace voxpace::diff_detail {

enum class Place : u8 { device, host };

/// A history's copy of its volume. A write to it stands only once it is confirmed, so that it can be made to
/// agree with the steps again whatever fails.
///
/// Each `volume` here is a whole one, and each `part` is the delta's Region::of it, from to_patchable().
class Snapshot {
 public:
  Snapshot() = default;
  Snapshot(Job& job, const View& volume, Place place, double share);

  const Array& array() const { return array_; }
  /// A host array of the whole shape in which only a box is filled. The rest takes no memory until it is
  /// used.
  Array copy_to_host(Job& job, const Box& box) const;

  /// The edits that have been made to a box of the volume.
  Delta edits_in(Job& job, const View& volume, const std::optional<Box>& box, double share) const;
  /// Whether the volume has been edited at any of the delta's voxels.
  bool has_edits_at(Job& job, const Delta& delta, const View& part, double share) const;

  /// Starts to XOR the snapshot with a delta in its memory. `part` is empty, or is there too and changes with
  /// it. From here on, the job cannot be cancelled.
  void apply(Job& job, const Delta& delta, const View& part = {});
  void confirm() { unconfirmed_.reset(); }
  /// Takes back a write that has not been confirmed, however far it came, and waits for that.
  void roll_back(Job& job, const View& part = {});

 private:
  Array array_;
  device::WriteLog log_;
  std::optional<Delta> unconfirmed_;
};

/// Compiles the kernels that a snapshot on a GPU needs.
void compile_delta_kernels(Job& job, DType dtype);

}  // namespace voxpace::diff_detail
