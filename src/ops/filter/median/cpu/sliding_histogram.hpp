#pragma once

#include <span>
#include <vector>

#include "ops/filter/median/problem.hpp"

namespace voxpace::median_detail {

/// A window in a padded block, as offsets from its first corner.
struct SlidingWindow {
  /// What changes in a step along an axis.
  struct Step {
    int axis;
    i64 stride;
    /// The samples with no neighbour in the window after them, and those with none before them.
    std::vector<u32> front;
    std::vector<u32> back;
  };

  /// For dense blocks of shape `padded`.
  SlidingWindow(const Problem& problem, const Dims& padded);

  std::vector<i64> taps;
  /// One for each axis, the cheapest first.
  std::vector<Step> steps;
};

/// Huang's sliding histogram (1979), with bins that are the distinct keys of one block. So it is exact for
/// every type, and a result costs as much as the window's edge. Each thread needs its own.
class SlidingHistogram {
 public:
  /// Writes the median of each window in a block of results where that window's first corner is.
  template <class Key>
  void filter(const SlidingWindow& window, const Dims& shape, std::span<const Key> keys, Key* medians,
              Key nan);

 private:
  struct Sample {
    u64 key;
    u32 place;
  };

  template <class Key>
  void assign_bins(std::span<const Key> keys);
  void bin_by_sorting(int key_bits);

  /// The bin of each sample, and the key of each bin less the lowest.
  std::vector<u32> bins_;
  std::vector<u64> bin_keys_;
  u64 lowest_ = 0;
  std::vector<u32> counts_;
  std::vector<Sample> samples_;
  std::vector<Sample> sorted_;
};

}  // namespace voxpace::median_detail
