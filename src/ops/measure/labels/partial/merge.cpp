#include <algorithm>
#include <numeric>
#include <utility>

#include "ops/measure/labels/partial/partial_result.hpp"
#include "ops/measure/labels/statistics/huge_values.hpp"

namespace voxpace::labels_detail {

std::vector<i64> planes_in(const Section& section, const Dims& leading_shape) {
  const Dims strides = dense_strides(leading_shape);
  const Axes axes(section.shape, {strides});
  const i64 first = std::inner_product(section.origin.begin(), section.origin.end(), strides.begin(), i64{0});
  std::vector<i64> planes(static_cast<std::size_t>(std::max<i64>(axes.count(), 1)));
  for (i64 i = 0; i < axes.count(); ++i) planes[i] = first + axes.offsets(i)[0];
  return planes;
}

void merge_into(PartialResult& total, const PartialResult& part, const Dims& first_plane) {
  const std::vector<i32> rows = number_by_arrival(total.arrivals, part.ids);
  extend(total, std::ssize(total.arrivals.keys()));

  const Query& query = total.query;
  const std::vector<i64> own_planes = planes_in({first_plane, part.query.leading_shape}, query.leading_shape);
  const i64 all_planes = query.planes();
  const i64 rank = query.shape.size();
  const bool is_huge_possible = may_be_huge(query.dtype, query.mask());

  i64 from = 0;
  for (i64 row = 0; row < std::ssize(rows); ++row) {
    // The pixels come again with each section of the planes.
    if (own_planes.front() == 0) total.statistics.merge_coordinates(rows[row], part.statistics, row, rank);
    for (const i64 plane : own_planes) {
      const i64 to = rows[row] * all_planes + plane;
      if (!part.sums.empty()) total.sums[to] += part.sums[from];
      if (!part.wrapped.empty()) total.wrapped[to] += part.wrapped[from];
      if (!query.is_of_sums()) total.statistics.merge_cell(to, part.statistics, from, rank, is_huge_possible);
      ++from;
    }
  }
}

void sort_rows(PartialResult& total, CancelCheck cancel_check) {
  const KeyMap arrivals = std::exchange(total.arrivals, {});
  const Numbering numbering = number_keys(total.query.id_type, arrivals.keys(), cancel_check);
  total.ids = numbering.ids;
  const auto sort = [&]<class Record>(const Record&, i64 width, std::vector<Record>& records) {
    std::vector<Record> sorted(records.size());
    for (i64 row = 0; row < total.ids.size(); ++row)
      std::copy_n(records.begin() + row * width, width, sorted.begin() + numbering.rows[row] * width);
    records = std::move(sorted);
  };
  if (!std::ranges::is_sorted(numbering.rows)) for_each_kind_of_record(total, sort);
}

}  // namespace voxpace::labels_detail
