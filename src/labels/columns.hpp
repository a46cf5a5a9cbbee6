#pragma once

#include "labels/tallies.hpp"
#include "voxpace/label_stats.hpp"

namespace voxpace::labels_detail {

/// All that a table is made from.
struct Findings {
  const Scene& scene;
  Tallies tallies;
  /// One for each of the tallies' cells.
  std::vector<f64> medians = {};
  Selection rows;
  std::vector<double> spacing;
  NanPolicy nan;
};

/// A host array, in any layout, with a row for each of `findings.rows`.
Array column_of(const Findings& findings, Statistic statistic);

}  // namespace voxpace::labels_detail
