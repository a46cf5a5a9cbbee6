#include "ops/measure/labels/statistics/statistics.hpp"

#include "ops/measure/labels/statistics/huge_values.hpp"

namespace voxpace::labels_detail {

void Statistics::resize(i64 rows, i64 planes, i64 rank, const ColumnMask& mask) {
  cells.resize(static_cast<std::size_t>(rows * planes), empty_cell);
  if (mask.positions) positions.resize(cells.size(), no_positions);
  if (mask.coordinates) coordinates.resize(static_cast<std::size_t>(rows * rank), empty_coordinates);
  if (mask.moments) moments.resize(cells.size() * static_cast<std::size_t>(rank));
}

void Statistics::merge_cell(i64 to, const Statistics& part, i64 from, i64 rank, bool may_be_huge) {
  if (!part.positions.empty())
    positions[to] = merged(cells[to], positions[to], part.cells[from], part.positions[from]);
  for (i64 axis = 0; !part.moments.empty() && axis < rank; ++axis)
    moments[to * rank + axis] += part.moments[from * rank + axis];
  cells[to] = merged(cells[to], part.cells[from], may_be_huge);
}

void Statistics::merge_coordinates(i64 to, const Statistics& part, i64 from, i64 rank) {
  for (i64 axis = 0; !part.coordinates.empty() && axis < rank; ++axis)
    coordinates[to * rank + axis] =
        merged(coordinates[to * rank + axis], part.coordinates[from * rank + axis]);
}

}  // namespace voxpace::labels_detail
