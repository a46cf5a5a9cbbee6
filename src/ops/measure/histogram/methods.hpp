#pragma once

// The three ways to choose a threshold from a histogram, whose first bin and last have samples.

#include <span>
#include <vector>

#include "ops/measure/histogram/counts.hpp"

namespace voxpace::histogram_detail {

/// Some samples: how many there are, and the sum of their values.
template <class Weight, class Real>
struct Class {
  Weight weight = 0;
  Real sum = 0;

  void add(i64 count, f64 value) {
    weight += static_cast<Weight>(count);
    sum += static_cast<Weight>(count) * static_cast<Real>(value);
  }
  Real mean() const { return sum / weight; }
  Class without(const Class& part) const { return {weight - part.weight, sum - part.sum}; }
};
using ExactClass = Class<f64, f64>;

/// Counts, with sums that are kept at every few bins, so that a method need look at few of them.
class RunningSums {
 public:
  static constexpr i64 block_bins = 128;

  explicit RunningSums(const Counts& counts);

  const Counts& counts() const { return counts_; }
  i64 blocks() const { return std::ssize(kept_) - 1; }
  /// The samples of the earlier blocks, whose values are the indices of their bins.
  const ExactClass& before_block(i64 block) const { return kept_[block]; }
  bool is_empty(i64 block) const { return kept_[block].weight == kept_[block + 1].weight; }
  /// The same for the earlier bins.
  ExactClass before(i64 bin) const;
  const ExactClass& all() const { return kept_.back(); }
  /// The bin that holds the sample of this rank, or else the last.
  i64 bin_of_rank(f64 rank) const;

 private:
  Counts counts_;
  std::vector<ExactClass> kept_;
};

/// The values of bins as scikit-image holds them.
struct BinValues {
  /// If there are none, the values are consecutive from `first`.
  std::span<const f64> centres;
  f64 first = 0;
  bool are_float32 = false;

  f64 at(i64 bin) const { return centres.empty() ? first + static_cast<f64>(bin) : centres[bin]; }
};

/// Otsu's: the last bin of the background for which the variance between the classes is greatest.
i64 otsu_bin(const Counts& counts, const BinValues& values);

/// Zack's: the bin that lies farthest below the line from the peak to the end of the longer tail.
i64 triangle_bin(const Counts& counts);

/// The bins of a histogram from `start` up to `stop`, whose values rise from `first` by `step`.
struct Stretch {
  const RunningSums* sums;
  i64 start;
  i64 stop;
  f64 first = 0;
  f64 step = 1;
};

/// The least distance between two values that have samples, in ascending stretches. It is 0 if two are
/// neighbours in the finest, as rounding then hides how close their samples are.
f64 least_gap(std::span<const Stretch> stretches);

/// Li's: iterates from the mean towards the least cross-entropy, until a step is within `tolerance`.
/// The least value is 0.
f64 li_threshold(std::span<const Stretch> stretches, f64 tolerance);

}  // namespace voxpace::histogram_detail
