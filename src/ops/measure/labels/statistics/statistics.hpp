#pragma once

#include "core/shape.hpp"
#include "ops/measure/labels/host_list.hpp"
#include "ops/measure/labels/statistics/records.hpp"

namespace voxpace::labels_detail {

/// Which records the chosen columns need, beside the counts.
struct ColumnMask {
  bool sum = false;
  /// Needs `sum`.
  bool squares = false;
  bool extremes = false;
  /// Needs `extremes`.
  bool positions = false;
  /// Needs `sum`.
  bool moments = false;
  /// How many quantiles, with the median. Needs `extremes`.
  i64 fractions = 0;
  bool coordinates = false;
  /// Needs `coordinates`.
  bool products = false;
  bool exits = false;
};

/// Whether cells may be huge; see records.h. Their extremes tell which are.
constexpr bool may_be_huge(DType dtype, const ColumnMask& mask) {
  return dtype == DType::float64 && mask.sum && mask.extremes;
}

/// The records that the columns of label_stats are made from. Axes are those of the labels. What the mask
/// leaves out is empty or meaningless.
template <template <class> class List>
struct RecordLists {
  /// [row][plane]
  List<CellStats> cells;
  List<Positions> positions;
  /// [row][plane][axis]: the sum of value × coordinate.
  List<f64> moments;
  /// [row][plane][fraction][side]: the ordered bits of the values beside a quantile. They cannot be merged.
  List<u64> ranked;
  /// [row][axis]
  List<CoordinateStats> coordinates;
  /// [row][pair of axes]: the sum of the products of two coordinates.
  List<Wide> products;
  /// [row][direction]; see surface.hpp.
  List<u64> exits;
};

template <class Record>
using DeviceList = Array;

using Statistics = RecordLists<HostList>;
/// Dense bytes on a job's GPU.
using DeviceStatistics = RecordLists<DeviceList>;

/// Calls `visit(blank, width, lists...)` for each kind of record. A row has `width` of them, and a label with
/// no pixels has `blank` ones.
template <class Visitor, class... Lists>
void for_each_kind_of_record(const ColumnMask& mask, i64 planes, int rank, Visitor visit, Lists&... lists) {
  visit(empty_cell, planes, lists.cells...);
  visit(no_positions, mask.positions ? planes : 0, lists.positions...);
  visit(f64{0}, mask.moments ? checked_product(planes, rank) : 0, lists.moments...);
  visit(u64{0}, checked_product(planes, mask.fractions * SIDES), lists.ranked...);
  visit(empty_coordinates, mask.coordinates ? rank : 0, lists.coordinates...);
  visit(Wide{}, mask.products ? pair_of(0, rank) : 0, lists.products...);
  visit(u64{0}, mask.exits ? (1 << rank) - 1 : 0, lists.exits...);
}

/// A visitor for the above that gives lists blank records for the rows that they lack.
inline auto extending_to(i64 rows) {
  return [rows](const auto& blank, i64 width, auto& records) {
    if (width > 0) records.resize(static_cast<std::size_t>(checked_product(rows, width)), blank);
  };
}

// Merging (partial/merge.cpp)

/// Adds a cell of `part` to one of `total`. Both have their shifts at their means.
void merge_cell(Statistics& total, i64 to, const Statistics& part, i64 from, int rank, const ColumnMask& mask,
                bool may_be_huge);
/// The same for the records of a row, which all its planes share.
void merge_row(Statistics& total, i64 to, const Statistics& part, i64 from, int rank);

}  // namespace voxpace::labels_detail
