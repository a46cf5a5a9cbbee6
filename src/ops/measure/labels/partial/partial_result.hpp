#pragma once

#include "core/shape.hpp"
#include "ops/measure/labels/query.hpp"

namespace voxpace::labels_detail {

/// All that the answer to a query is made from, in host memory. There is a row for each id present, and the
/// planes are in C order.
struct Findings {
  Query query;
  /// Ascending.
  Array ids;

  // For label_stats
  Tallies tallies = {};
  /// One for each of the tallies' cells. They cannot be merged.
  std::vector<f64> medians = {};

  // For label_sums: [row][plane]
  std::vector<f64> sums = {};
  /// For integers, the sums modulo 2^64.
  std::vector<u64> wrapped = {};
};

/// Calls `visit(blank, width, records...)` for each kind of record that can be merged, with the vector of
/// that kind in each of `findings`. A row has `width` of them, and a label with no pixels has `blank` ones.
template <class Visitor, class... Each>
void for_each_kind_of_record(const Query& query, Visitor visit, Each&... findings) {
  const Wanted wanted = query.wanted();
  const i64 rank = query.shape.size();
  const i64 cells = query.is_of_sums() ? 0 : query.planes();
  const i64 sums = query.is_of_sums() && query.reads_values() ? query.planes() : 0;
  visit(no_tally, cells, findings.tallies.cells...);
  visit(no_positions, wanted.positions ? cells : 0, findings.tallies.positions...);
  visit(no_span, wanted.spans ? rank : 0, findings.tallies.spans...);
  visit(f64{0}, wanted.moments ? checked_product(cells, rank) : 0, findings.tallies.moments...);
  visit(f64{0}, sums, findings.sums...);
  visit(u64{0}, is_float(query.dtype) ? 0 : sums, findings.wrapped...);
}

/// Gives `findings` blank records for rows that it lacks, up to `rows`.
void extend(Findings& findings, i64 rows);

/// Puts tallies whose planes were read in the order of memory into C order.
void sort_planes(Findings& findings, const Scene& scene);

/// Turns the coordinates of a chunk of `shape` that starts at `origin` into those of the whole image.
void move_to(Findings& findings, const Dims& shape, const Dims& origin);

Table table_of(const Findings& findings);
LabelSums sums_of(const Findings& findings);

}  // namespace voxpace::labels_detail
