#pragma once

// Segments as the host walks them: lists of runs, cut into tasks.

#include <algorithm>
#include <span>
#include <vector>

#include "runtime/job.hpp"

namespace voxpace::flow_detail {

/// Pixels side by side.
struct Run {
  i32 y;
  i32 x;
  i32 length;
};

/// Some runs of one segment: all of them, unless they are too many for one task.
struct RunGroup {
  i64 segment;
  std::span<const Run> runs;
};

/// Calls `body(begin, end)` in parallel for ranges that cover `count` items, each of `work` simple steps.
void for_ranges(Job& job, i64 count, i64 work, FunctionRef<void(i64, i64)> body);

/// Calls `body(index)` in parallel for each of them.
template <class Body>
void for_each_index(Job& job, i64 count, i64 work, const Body& body) {
  for_ranges(job, count, work, [&](i64 begin, i64 end) {
    for (i64 index = begin; index < end; ++index) body(index);
  });
}

class Segments {
 public:
  /// `rows` is a dense int32 host image of each pixel's segment. The margin is left out.
  Segments(Job& job, const View& rows, i64 count, i64 channels, i64 border);
  Segments(const Segments&) = delete;
  Segments& operator=(const Segments&) = delete;
  ~Segments() = default;

  i64 count() const { return std::ssize(first_run_) - 1; }
  /// In C order.
  std::span<const Run> runs(i64 segment) const {
    return {runs_.data() + first_run_[segment], runs_.data() + first_run_[segment + 1]};
  }

  /// In order of segment. Every segment has at least one.
  const std::vector<RunGroup>& groups() const { return groups_; }
  /// Batches are ranges of groups with about the same number of samples.
  i64 batches() const { return std::ssize(first_group_of_batch_) - 1; }
  i64 first_group_of_batch(i64 batch) const { return first_group_of_batch_[batch]; }

  /// The sum of `measure(group)` over each segment's groups, in an order that no thread count changes.
  template <class Value, class Measure>
  std::vector<Value> sum(Job& job, const Measure& measure, double share = 0) const {
    std::vector<Value> values(groups_.size());
    job.parallel_for(batches(), share, [&](i64 batch, int) {
      for (i64 i = first_group_of_batch(batch); i < first_group_of_batch(batch + 1); ++i)
        values[i] = measure(groups_[i]);
    });
    if (std::ssize(values) == count()) return values;
    std::vector<Value> sums(count());
    for (std::size_t i = 0; i < values.size(); ++i) sums[groups_[i].segment] += values[i];
    return sums;
  }

 private:
  void cut_into_groups(i64 channels);

  std::vector<Run> runs_;
  std::vector<i64> first_run_;
  std::vector<RunGroup> groups_;
  std::vector<i64> first_group_of_batch_;
};

}  // namespace voxpace::flow_detail
