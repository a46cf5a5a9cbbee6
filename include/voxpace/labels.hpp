#pragma once

#include <cstdint>

#include "voxpace/array.hpp"
#include "voxpace/context.hpp"

namespace voxpace {

/// A label image whose ids have been found and numbered, for use with many frames.
///
/// Labels may have any integer type, or be floats that hold whole numbers. This keeps a copy of its own on
/// the context's device, so the source may change or go.
class Labels {
 public:
  /// Throws ValueError for a float that is not a whole number.
  Labels(const Context& context, const View& labels);

  /// The ids present, ascending, in host memory: uint64 for uint64 labels, and otherwise int64.
  const Array& ids() const { return ids_; }
  /// Each pixel's position in ids(), as dense int32 on the device that prepared them.
  const Array& rows() const { return rows_; }
  const Dims& shape() const { return rows_.shape(); }

 private:
  Array ids_;
  Array rows_;
};

/// A `labels` argument: an array of ids, or prepared Labels. Like a View, it owns nothing.
class LabelsRef {
 public:
  LabelsRef(const View& labels) : pixels_(labels) {}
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
