#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ops/measure/labels/ids/key_map.hpp"
#include "primitives/id_table.hpp"
#include "runtime/job.hpp"
#include "voxpace/labels.hpp"

namespace voxpace {

namespace labels_detail {
// See image_rows.h.
struct RowRange;
struct ImageNumbering;
}  // namespace labels_detail

/// The labels of one job: which ids are present, and which row of a result each pixel belongs to.
///
///     Job job(context, {frame, labels.pixels()});
///     const PreparedLabels prepared(job, labels);
///     const Array rows = prepared.rows(job);
///
/// A pixel's key is its bits, so that code which only tells labels apart needs one variant per element size.
class PreparedLabels {
 public:
  /// Finds the ids, which waits for the device, unless `labels` were prepared before.
  /// Throws ValueError for a float that is not a whole number.
  PreparedLabels(Job& job, const LabelsRef& labels, double share = 0);

  /// The ids present, ascending, in host memory: uint64 for uint64 labels, and otherwise int64.
  const Array& ids() const { return ids_; }
  i64 count() const { return ids_.size(); }
  /// Each pixel's position in ids(): dense int32, shaped like the labels, on the job's device. Only read it.
  Array rows(Job& job, double share = 0) const;

  // For labels that are a batch of equal images, one after another in C order.

  /// The rows that each has. Waits for the device.
  std::vector<labels_detail::RowRange> ranges_by_image(Job& job, i64 images, double share) const;
  /// As rows(), with each image's numbered in its own way.
  Array rows_by_image(Job& job, std::span<const labels_detail::ImageNumbering> images, double share) const;

  // For work that looks up a row now and then, and so need not store one for each pixel.

  /// The pixels on the job's device, in any layout.
  const Array& keys() const { return keys_; }
  /// On the CPU, the row of a key that is present.
  i32 row_of(u64 key) const { return first_key_ ? row_above_first(key) : host_table_.at(key); }
  /// The same for many.
  void rows_of(std::span<const u64> keys, i32* rows) const;
  /// The same for kernels.
  const IdTable& device_table() const { return device_table_; }

  // For a kernel that fills the table as it goes, which saves a read of the labels.

  /// `keys` are on the job's device. Their ids are left unknown, unless they are the rows of `prepared`.
  PreparedLabels(const View& keys, const Labels* prepared);
  bool has_ids() const { return has_ids_; }
  /// Does nothing if they are known.
  void find_ids(Job& job, double share);
  /// Makes device_table() an empty one, of a size that suits the image or larger than any that has filled up.
  void open_table(Job& job);
  /// Takes the ids from the table, unless it filled up. A vacant slot gets the row -1.
  /// Returns whether each row has exactly one slot.
  bool read_table(Job& job);

 private:
  /// It stays among the rows even if the labels are changed during the call.
  i32 row_above_first(u64 key) const {
    const auto row = static_cast<u32>(key - first_key_.value_or(0));
    return row < static_cast<u32>(count()) ? static_cast<i32>(row) : 0;
  }
  void find_ids_on_cpu(Job& job, double share);
  void find_ids_on_gpu(Job& job, double share);
  void find_ranges_on_cpu(Job& job, std::span<labels_detail::RowRange> ranges, double share) const;
  void find_ranges_on_gpu(Job& job, std::span<labels_detail::RowRange> ranges, double share) const;
  void write_rows_on_cpu(Job& job, const View& rows, std::span<const labels_detail::ImageNumbering> images,
                         double share) const;
  void write_rows_on_gpu(Job& job, const View& rows, std::span<const labels_detail::ImageNumbering> images,
                         double share) const;

  Array keys_;
  Array ids_;
  bool keys_are_rows_;
  bool has_ids_ = keys_are_rows_;
  /// On the CPU, keys with no gaps need no table: each is this much above its row.
  std::optional<u64> first_key_ = keys_are_rows_ ? std::optional<u64>(0) : std::nullopt;
  labels_detail::KeyMap host_table_;
  IdTable device_table_;
  i32 least_table_bits_ = 0;
};

}  // namespace voxpace
