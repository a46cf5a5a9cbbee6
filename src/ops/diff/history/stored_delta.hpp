#pragma once

#include <vector>

#include "ops/diff/history/delta.hpp"

namespace voxpace::diff_detail {

/// A delta at rest. Runs see one row at a time, so a large edit with outlines, such as of labels, still
/// repeats itself. Such a delta is compressed with Zstandard and kept on the host. Any other stays as it is.
class StoredDelta {
 public:
  StoredDelta(Job& job, Delta delta, double share);

  i64 count() const { return delta_.count; }
  const Box& box() const { return delta_.box; }
  i64 nbytes() const { return nbytes_; }

  Delta decompress(Job& job) const;

 private:
  /// It has no storage if there are frames.
  Delta delta_;
  std::vector<std::vector<std::byte>> frames_;
  i64 nbytes_;
};

}  // namespace voxpace::diff_detail
