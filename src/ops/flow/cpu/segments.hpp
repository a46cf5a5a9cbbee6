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

 private:
  void cut_into_groups(i64 channels);

  std::vector<Run> runs_;
  std::vector<i64> first_run_;
  std::vector<RunGroup> groups_;
  std::vector<i64> first_group_of_batch_;
};

}  // namespace voxpace::flow_detail
