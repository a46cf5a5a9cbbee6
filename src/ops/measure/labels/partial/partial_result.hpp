#pragma once

#include "core/axes.hpp"
#include "core/shape.hpp"
#include "exec/slabs.hpp"
#include "ops/measure/labels/ids/ids.hpp"
#include "ops/measure/labels/query.hpp"
#include "storage/container.hpp"

namespace voxpace::labels_detail {

/// All that the answer to a query is made from, in host memory. There is a row for each id present, and the
/// planes are in C order.
struct PartialResult {
  Query query;
  /// Ascending.
  Array ids = {};

  // For label_stats
  Statistics statistics = {};
  /// One for each of the statistics' cells. They cannot be merged.
  std::vector<f64> medians = {};

  // For label_sums: [row][plane]
  std::vector<f64> sums = {};
  /// For integers, the sums modulo 2^64.
  std::vector<u64> wrapped = {};

  /// Only while parts are being merged: the row of each id so far.
  KeyMap arrivals = {};
};

/// Calls `visit(blank, width, records)` for each vector of records that can be merged. A row has `width` of
/// them, and a label with no pixels has `blank` ones.
template <class Result, class Visitor>
void for_each_kind_of_record(Result& result, Visitor visit) {
  const Query& query = result.query;
  const ColumnMask mask = query.mask();
  const i64 rank = query.shape.size();
  const i64 cells = query.is_of_sums() ? 0 : query.planes();
  const i64 sums = query.is_of_sums() && query.reads_values() ? query.planes() : 0;
  visit(empty_cell, cells, result.statistics.cells);
  visit(no_positions, mask.positions ? cells : 0, result.statistics.positions);
  visit(empty_coordinates, mask.coordinates ? rank : 0, result.statistics.coordinates);
  visit(f64{0}, mask.moments ? checked_product(cells, rank) : 0, result.statistics.moments);
  visit(f64{0}, sums, result.sums);
  visit(u64{0}, is_float(query.dtype) ? 0 : sums, result.wrapped);
}

/// Gives `result` blank records for rows that it lacks, up to `rows`.
void extend(PartialResult& result, i64 rows);

// From a box's terms to the whole image's

/// Puts planes that were read in the order of memory into C order; see Layout::plane_order.
void sort_planes(PartialResult& result, const Axes& plane_order);

/// Turns the coordinates within a section of the pixels into those of the whole image.
void move_to(PartialResult& result, const Section& pixels);

// Merging (merge.cpp)

/// Adds a part whose planes start at `first_plane` in the leading axes; by default it has all. It costs time
/// for the part's labels alone, since new rows go at the end. `total` starts as PartialResult{query}.
void merge_into(PartialResult& total, const PartialResult& part, const Dims& first_plane = {});

/// Follows the last merge, and gives the total its `ids`.
void sort_rows(PartialResult& total, CancelCheck cancel_check = {});

/// For each plane in a section of the leading axes, in C order, its number among all the planes.
std::vector<i64> planes_in(const Section& section, const Dims& leading_shape);

// Bytes for another process, which are not meant to be kept (serialize.cpp)

Bytes encode(const PartialResult& result);

/// `kind` says which operation it is for. Throws FileError for anything that encode does not give.
PartialResult decode(FileKind kind, std::span<const std::byte> bytes);

// Finishing (statistics/columns.cpp and label_sums.cpp)

Table table_of(const PartialResult& result);
LabelSums sums_of(const PartialResult& result);

}  // namespace voxpace::labels_detail
