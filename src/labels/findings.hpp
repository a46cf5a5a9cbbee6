#pragma once

#include "labels/tallies.hpp"
#include "voxpace/label_stats.hpp"

namespace voxpace {
namespace labels_detail {

/// All that a table is made from. The planes of the tallies are in C order.
struct Findings {
  LabelStatsOptions options;
  std::vector<Statistic> columns;
  /// Of the whole image.
  Dims shape;
  Dims leading_shape;
  DType dtype;
  /// Those present, ascending.
  Array ids;
  Tallies tallies;
  /// One for each of the tallies' cells.
  std::vector<f64> medians = {};

  i64 planes() const;
};

/// Puts planes that were read in the order of memory into C order.
void sort_planes(Findings& findings, const Scene& scene);

/// Turns the findings of a chunk of `shape` that starts at `origin` into those of its part of the whole
/// image.
void move_to(Findings& findings, const Dims& shape, const Dims& origin);

/// Throws ValueError unless both are of one image and one list of columns.
Findings merge(const Findings& a, const Findings& b);

Table table_of(const Findings& findings);

}  // namespace labels_detail

struct LabelTallies::State : labels_detail::Findings {};

}  // namespace voxpace
