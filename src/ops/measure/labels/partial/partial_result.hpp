#pragma once

#include "core/shape.hpp"
#include "ops/measure/labels/ids/ids.hpp"
#include "ops/measure/labels/layout.hpp"
#include "ops/measure/labels/query.hpp"

namespace voxpace::labels_detail {

/// All that the answer to a query is made from, in host memory. There is a row for each id present, and the
/// planes are in C order.
struct PartialResult {
  Query query;
  /// Ascending.
  Array ids;

  // For label_stats
  Statistics statistics = {};
  /// One for each of the statistics' cells. They cannot be merged.
  std::vector<f64> medians = {};

  // For label_sums: [row][plane]
  std::vector<f64> sums = {};
  /// For integers, the sums modulo 2^64.
  std::vector<u64> wrapped = {};
};

/// Calls `visit(blank, width, records...)` for each kind of record that can be merged, with the vector of
/// that kind in each of `results`. A row has `width` of them, and a label with no pixels has `blank` ones.
template <class Visitor, class... Each>
void for_each_kind_of_record(const Query& query, Visitor visit, Each&... results) {
  const ColumnMask mask = query.mask();
  const i64 rank = query.shape.size();
  const i64 cells = query.is_of_sums() ? 0 : query.planes();
  const i64 sums = query.is_of_sums() && query.reads_values() ? query.planes() : 0;
  visit(empty_cell, cells, results.statistics.cells...);
  visit(no_positions, mask.positions ? cells : 0, results.statistics.positions...);
  visit(empty_coordinates, mask.coordinates ? rank : 0, results.statistics.coordinates...);
  visit(f64{0}, mask.moments ? checked_product(cells, rank) : 0, results.statistics.moments...);
  visit(f64{0}, sums, results.sums...);
  visit(u64{0}, is_float(query.dtype) ? 0 : sums, results.wrapped...);
}

/// Gives `result` blank records for rows that it lacks, up to `rows`.
void extend(PartialResult& result, i64 rows);

/// Puts statistics whose planes were read in the order of memory into C order.
void sort_planes(PartialResult& result, const Layout& layout);

/// Turns the coordinates of a chunk of `shape` that starts at `origin` into those of the whole image.
void move_to(PartialResult& result, const Dims& shape, const Dims& origin);

Table table_of(const PartialResult& result);
LabelSums sums_of(const PartialResult& result);

}  // namespace voxpace::labels_detail
