#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "voxpace/array.hpp"
#include "voxpace/context.hpp"

namespace voxpace {

class LabelsRef;

/// A label image that is prepared once, which saves time when many frames are measured with it.
///
/// Labels are integers, booleans, or floats that hold whole numbers. This keeps a copy of its own on
/// the context's device, so the source may change or go. If that has no room, the copy is in host memory.
class Labels {
 public:
  /// Throws ValueError for a float that is not a whole number. Labels that are prepared already are copied if
  /// they are elsewhere.
  Labels(const Context& context, const LabelsRef& labels);

  /// The ids present, ascending, in host memory: uint64 for uint64 labels, and otherwise int64.
  const Array& ids() const& { return ids_; }
  Array ids() const&& { return ids_; }
  /// Each pixel's position in ids(), as dense int32.
  const Array& rows() const& { return rows_; }
  Array rows() const&& { return rows_; }
  const Dims& shape() const { return rows_.shape(); }

  /// For another process. The copy is in host memory. from_bytes throws FileError if the bytes are damaged.
  std::vector<std::byte> to_bytes() const;
  static Labels from_bytes(std::span<const std::byte> bytes);

 private:
  Labels() = default;

  Array ids_;
  Array rows_;
};

/// A `labels` argument: an array of ids, or prepared Labels. The latter must outlive it.
class LabelsRef {
 public:
  LabelsRef(View labels) : pixels_(std::move(labels)) {}
  LabelsRef(const Labels& labels) : pixels_(labels.rows()), prepared_(&labels) {}

  /// The ids as they were given, or the rows of prepared labels.
  const View& pixels() const { return pixels_; }
  const Dims& shape() const { return pixels_.shape(); }
  /// Null for an array of ids.
  const Labels* prepared() const { return prepared_; }

 private:
  View pixels_;
  const Labels* prepared_ = nullptr;
};

}  // namespace voxpace
