#include "ops/measure/labels/partial/merge.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "ops/measure/labels/statistics/huge_values.hpp"

namespace voxpace::labels_detail {

std::vector<i64> planes_in(const Section& section, const Dims& leading_shape) {
  const Dims strides = dense_strides(leading_shape);
  const Axes axes(section.shape, {strides});
  const i64 first = std::inner_product(strides.begin(), strides.end(), section.origin.begin(), i64{0});
  std::vector<i64> planes(static_cast<std::size_t>(std::max<i64>(axes.count(), 1)));
  for (i64 i = 0; i < axes.count(); ++i) planes[i] = first + axes.offsets(i)[0];
  return planes;
}

void Merger::add(const PartialResult& part, const Section& planes) {
  const std::vector<i32> rows = ids_.enter(part.ids);
  extend(all_, ids_.size());

  const Query& query = all_.query;
  const std::vector<i64> own_planes = planes_in(planes, query.leading_shape);
  const i64 all_planes = query.planes();
  const i64 rank = query.shape.size();
  const bool is_huge_possible = may_be_huge(query.dtype, query.mask());
  Statistics& mine = all_.statistics;
  const Statistics& theirs = part.statistics;
  // The pixels come again with each section of the planes.
  const bool adds_coordinates = !theirs.coordinates.empty() && own_planes.front() == 0;

  i64 from = 0;
  for (i64 row = 0; row < std::ssize(rows); ++row) {
    for (i64 axis = 0; adds_coordinates && axis < rank; ++axis) {
      CoordinateStats& on_axis = mine.coordinates[rows[row] * rank + axis];
      on_axis = merged(on_axis, theirs.coordinates[row * rank + axis]);
    }
    for (const i64 plane : own_planes) {
      const i64 to = rows[row] * all_planes + plane;
      if (!part.sums.empty()) all_.sums[to] += part.sums[from];
      if (!part.wrapped.empty()) all_.wrapped[to] += part.wrapped[from];
      if (!theirs.positions.empty())
        mine.positions[to] =
            merged(mine.cells[to], mine.positions[to], theirs.cells[from], theirs.positions[from]);
      for (i64 axis = 0; !theirs.moments.empty() && axis < rank; ++axis)
        mine.moments[to * rank + axis] += theirs.moments[from * rank + axis];
      if (!theirs.cells.empty())
        mine.cells[to] = merged(mine.cells[to], theirs.cells[from], is_huge_possible);
      ++from;
    }
  }
}

PartialResult Merger::finish(CancelCheck cancel_check) && {
  const Numbering numbering = ids_.sorted(all_.query.id_type, cancel_check);
  all_.ids = numbering.ids;
  const auto sort_rows = [&]<class Record>(const Record&, i64 width, std::vector<Record>& records) {
    std::vector<Record> sorted(records.size());
    for (i64 row = 0; row < ids_.size(); ++row)
      std::copy_n(records.begin() + row * width, width, sorted.begin() + numbering.rows[row] * width);
    records = std::move(sorted);
  };
  if (!std::ranges::is_sorted(numbering.rows)) for_each_kind_of_record(all_.query, sort_rows, all_);
  return std::move(all_);
}

}  // namespace voxpace::labels_detail
