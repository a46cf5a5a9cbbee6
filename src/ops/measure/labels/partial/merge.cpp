#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "ops/measure/labels/partial/partial_result.hpp"

namespace voxpace::labels_detail {

std::vector<i64> planes_in(const Section& section, const Dims& leading_shape) {
  const Dims strides = dense_strides(leading_shape);
  const Axes axes(section.shape, {strides});
  const i64 first = std::inner_product(section.origin.begin(), section.origin.end(), strides.begin(), i64{0});
  std::vector<i64> planes(static_cast<std::size_t>(std::max<i64>(axes.count(), 1)));
  for (i64 i = 0; i < axes.count(); ++i) planes[i] = first + axes.offsets(i)[0];
  return planes;
}

void merge_cell(Statistics& total, i64 to, const Statistics& part, i64 from, int rank, const ColumnMask& mask,
                bool may_be_huge) {
  CellStats& cell = total.cells[to];
  CellStats other = part.cells[from];
  if (mask.positions) total.positions[to] = merged(cell, total.positions[to], other, part.positions[from]);
  for (i64 axis = 0; mask.moments && axis < rank; ++axis)
    total.moments[to * rank + axis] += part.moments[from * rank + axis];
  if (cell.count == 0) {
    cell = other;
    return;
  }
  if (may_be_huge) match_scales(cell, other);
  if (cell.valid < other.valid) std::swap(cell, other);
  const bool moves_mean = (mask.squares || may_be_huge) && other.valid > 0;
  if (moves_mean) {
    uncentre(cell);
    uncentre(other);
  }
  merge_into(cell, other);
  if (moves_mean) centre(cell);
}

void merge_row(Statistics& total, i64 to, const Statistics& part, i64 from, int rank) {
  const auto merge = [&](auto& totals, const auto& parts, i64 width, auto join) {
    for (i64 i = 0; !parts.empty() && i < width; ++i)
      totals[to * width + i] = join(totals[to * width + i], parts[from * width + i]);
  };
  merge(total.coordinates, part.coordinates, rank, [](const auto& a, const auto& b) { return merged(a, b); });
  merge(total.products, part.products, pair_of(0, rank), wide_sum);
  merge(total.exits, part.exits, (1 << rank) - 1, std::plus());
}

void merge_into(PartialResult& total, const PartialResult& part, const Dims& first_plane) {
  const std::vector<i32> rows = number_by_arrival(total.arrivals, part.ids);
  for_each_kind_of_record(total, extending_to(std::ssize(total.arrivals.keys())));

  const Query& query = total.query;
  const std::vector<i64> own_planes = planes_in({first_plane, part.query.leading_shape}, query.leading_shape);
  const i64 all_planes = query.planes();
  const int rank = query.shape.size();
  const ColumnMask mask = query.mask();
  const bool is_huge_possible = may_be_huge(query.dtype, mask);

  i64 from = 0;
  for (i64 row = 0; row < std::ssize(rows); ++row) {
    // The pixels come again with each section of the planes.
    if (own_planes.front() == 0) merge_row(total.statistics, rows[row], part.statistics, row, rank);
    for (const i64 plane : own_planes) {
      const i64 to = rows[row] * all_planes + plane;
      if (!part.sums.empty()) total.sums[to] += part.sums[from];
      if (!part.wrapped.empty()) total.wrapped[to] += part.wrapped[from];
      if (!query.is_of_sums())
        merge_cell(total.statistics, to, part.statistics, from, rank, mask, is_huge_possible);
      ++from;
    }
  }
}

void sort_rows(PartialResult& total, CancelCheck cancel_check) {
  const KeyMap arrivals = std::exchange(total.arrivals, {});
  const Numbering numbering = number_keys(total.query.id_type, arrivals.keys(), cancel_check);
  total.ids = numbering.ids;
  const auto sort = [&]<class Record>(const Record&, i64 width, HostList<Record>& records) {
    HostList<Record> sorted(records.size());
    for (i64 row = 0; row < total.ids.size(); ++row)
      std::copy_n(records.begin() + row * width, width, sorted.begin() + numbering.rows[row] * width);
    records = std::move(sorted);
  };
  if (!std::ranges::is_sorted(numbering.rows)) for_each_kind_of_record(total, sort);
}

}  // namespace voxpace::labels_detail
