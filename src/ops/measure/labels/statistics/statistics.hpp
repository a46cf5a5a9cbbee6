#pragma once

#include <vector>

#include "ops/measure/labels/ids/ids.hpp"
#include "ops/measure/labels/layout.hpp"
#include "ops/measure/labels/statistics/records.hpp"

namespace voxpace::labels_detail {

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
      : cells(static_cast<std::size_t>(scene.labels.count() * scene.planes), no_tally),
        positions(wanted.positions ? cells.size() : 0, no_positions),
        spans(wanted.spans ? static_cast<std::size_t>(scene.labels.count() * scene.keys.rank()) : 0, no_span),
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

/// Dense arrays of shape (rows, planes) on the job's device.
struct SumTargets {
  View sums;
  /// If given, integers are also added in float64, and their `sums` wrap around where they would overflow.
  View rough_sums = {};

  SumTargets columns(i64 start, i64 stop) const {
    return {sums.sliced(1, start, stop), rough_sums.size() > 0 ? rough_sums.sliced(1, start, stop) : View()};
  }
};

void sum_on_cpu(Job& job, const Scene& scene, const Selection& rows, NanPolicy nan, const SumTargets& targets,
                double share);
void sum_on_gpu(Job& job, const Scene& scene, const Selection& rows, NanPolicy nan, const SumTargets& targets,
                double share);

}  // namespace voxpace::labels_detail
