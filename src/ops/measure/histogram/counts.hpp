#pragma once

#include <span>
#include <utility>

#include "core/numbers.hpp"
#include "voxpace/array.hpp"

namespace voxpace::histogram_detail {

/// A count for each bin, on the host. There may be millions, so they stay where a device has put them, as
/// uint32, until more are added.
class Counts {
 public:
  Counts() = default;
  /// Shares a dense array of uint32 or int64.
  explicit Counts(View array) : array_(std::move(array)) {}

  i64 size() const { return array_.size(); }

  /// Calls `use` with a span of them.
  template <class Use>
  auto visit(const Use& use) const {
    const auto count = static_cast<std::size_t>(size());
    if (array_.dtype() == DType::int64) return use(std::span(array_.data<const i64>(), count));
    return use(std::span(array_.data<const u32>(), count));
  }

  i64 operator[](i64 bin) const {
    return visit([=](auto counts) -> i64 { return counts[bin]; });
  }

  /// Adds counts of the same bins. If there were none so far, it takes those over.
  void add(const Counts& more);

  /// A copy as int64, with zeros after it up to this many bins.
  Array widened(i64 bins) const;

 private:
  View array_;
};

}  // namespace voxpace::histogram_detail
