#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "labels/ids.hpp"
#include "labels/scene.hpp"

namespace voxpace::labels_detail {

#include "labels/tally.h"

inline constexpr u64 no_position = ~u64{0};

/// The positions of two parts of a label, given what has the `least` and `greatest` of each.
template <class Extremes>
Positions joined(const Extremes& a, const Positions& in_a, const Extremes& b, const Positions& in_b) {
  return {std::min(std::pair(a.least, in_a.least), std::pair(b.least, in_b.least)).second,
          std::min(std::pair(~a.greatest, in_a.greatest), std::pair(~b.greatest, in_b.greatest)).second,
          std::min(in_a.nan, in_b.nan)};
}

inline Span joined(const Span& a, const Span& b) {
  return {a.coordinate_sum + b.coordinate_sum, std::min(a.start, b.start), std::max(a.stop, b.stop)};
}

/// What to gather beside the counts.
struct Wanted {
  bool sum = false;
  /// Needs `sum`.
  bool deviation = false;
  bool extremes = false;
  /// Needs `extremes`.
  bool positions = false;
  bool spans = false;
  /// Needs `sum`.
  bool moments = false;
};

/// Indexed by the rows of the prepared labels, a scene's planes, and the labels' own axes. What was not
/// wanted is empty or meaningless.
struct Tallies {
  /// [row][plane]
  std::vector<Tally> cells;
  std::vector<Positions> positions;
  /// [row][axis]
  std::vector<Span> spans;
  /// [row][plane][axis]: the sum of value × coordinate.
  std::vector<f64> moments;

  Tallies() = default;
  Tallies(const Scene& scene, const Wanted& wanted)
      : cells(static_cast<std::size_t>(scene.labels.count() * scene.planes)),
        positions(wanted.positions ? cells.size() : 0),
        spans(wanted.spans ? static_cast<std::size_t>(scene.labels.count() * scene.keys.rank()) : 0),
        moments(wanted.moments ? cells.size() * static_cast<std::size_t>(scene.keys.rank()) : 0) {}
};

/// The part of a tally's work that is finding the ids, where that takes a read of its own.
inline double share_of_ids(const Scene& scene) {
  return scene.labels.has_ids() ? 0 : 1 / (1 + 3 * static_cast<double>(scene.planes));
}

// These take a scene that has pixels. The first two find the ids of `labels`, the scene's, if those are
// unknown.

Tallies tally_on_cpu(Job& job, PreparedLabels& labels, const Scene& scene, const Wanted& wanted,
                     double share);
Tallies tally_on_gpu(Job& job, PreparedLabels& labels, const Scene& scene, const Wanted& wanted,
                     double share);

/// Writes `sums`, dense with shape (rows, planes), on the job's device.
void sum_on_cpu(Job& job, const Scene& scene, const Selection& rows, NanPolicy nan, const View& sums,
                double share);
void sum_on_gpu(Job& job, const Scene& scene, const Selection& rows, NanPolicy nan, const View& sums,
                double share);

/// The median of each cell's valid values, which takes a few more reads. `cells` have their extremes.
std::vector<f64> find_medians(Job& job, const Scene& scene, const std::vector<Tally>& cells, double share);

}  // namespace voxpace::labels_detail
