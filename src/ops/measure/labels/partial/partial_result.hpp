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

  // For label_sums: [row][plane]
  HostList<f64> sums = {};
  /// For integers, the sums modulo 2^64.
  HostList<u64> wrapped = {};

  /// Only while parts are being merged: the row of each id so far.
  KeyMap arrivals = {};
};

/// Calls `visit(blank, width, records)` for the statistics or the sums; see statistics.hpp.
template <class Result, class Visitor>
void for_each_kind_of_record(Result& result, Visitor visit) {
  const Query& query = result.query;
  if (!query.is_of_sums()) {
    for_each_kind_of_record(query.mask(), query.planes(), query.shape.size(), visit, result.statistics);
  } else if (query.reads_values()) {
    visit(f64{0}, query.planes(), result.sums);
    if (!is_float(query.dtype)) visit(u64{0}, query.planes(), result.wrapped);
  }
}

// From a box's terms to the whole image's

/// Puts planes that were read in the order of memory into C order; see Layout::plane_order.
void sort_planes(PartialResult& result, const Axes& plane_order);

/// Turns the coordinates within a section of the pixels into those of the whole image.
void move_to(PartialResult& result, const Section& pixels);

// Merging (merge.cpp)

/// For each plane in a section of the leading axes, in C order, its number among all the planes.
std::vector<i64> planes_in(const Section& section, const Dims& leading_shape);

/// Adds a part whose planes start at `first_plane` in the leading axes; by default it has all. It costs time
/// for the part's labels alone, since new rows go at the end. `total` starts as PartialResult{query}.
void merge_into(PartialResult& total, const PartialResult& part, const Dims& first_plane = {});

/// Follows the last merge, and gives the total its `ids`.
void sort_rows(PartialResult& total, CancelCheck cancel_check = {});

// Bytes for another process, which are not meant to be kept (serialize.cpp)

Bytes encode(const PartialResult& result);

/// `kind` says which operation it is for. Throws FileError for anything that encode does not give.
PartialResult decode(FileKind kind, std::span<const std::byte> bytes);

// Finishing (statistics/columns.cpp and label_sums.cpp)

Table table_of(Job& job, const PartialResult& result);
Table table_of(Job& job, const PartialResult& result, const Selection& rows);
LabelSums sums_of(const PartialResult& result);

}  // namespace voxpace::labels_detail
