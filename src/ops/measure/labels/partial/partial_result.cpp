#include "ops/measure/labels/partial/partial_result.hpp"

#include <algorithm>
#include <numeric>

namespace voxpace::labels_detail {
namespace {

/// `items` is [row][plane][any more].
template <class T>
void reorder_planes(HostList<T>& items, i64 rows, const Axes& planes) {
  if (items.empty()) return;
  const i64 count = planes.count();
  const i64 width = std::ssize(items) / rows / count;
  const HostList<T> before = items;
  for (i64 plane = 0; plane < count; ++plane) {
    const i64 source = planes.offsets(plane)[0];
    for (i64 row = 0; row < rows; ++row)
      std::copy_n(&before[(row * count + source) * width], width, &items[(row * count + plane) * width]);
  }
}

/// Adds `origin` to a row's coordinates, and maps its positions.
void move_row(PartialResult& result, i64 row, const Dims& origin, FunctionRef<i64(i64)> new_position) {
  auto& [cells, positions, moments, ranked, all_coordinates, products, exits] = result.statistics;
  const int rank = origin.size();
  const i64 planes = std::ssize(cells) / result.ids.size();
  // Axis by axis, as the product (a + step) × b gains step × the sum of b.
  for (int axis = 0; !all_coordinates.empty() && axis < rank; ++axis) {
    CoordinateStats* const coordinates = &all_coordinates[row * rank];
    const i64 step = origin[axis];
    const auto add_to_product = [&](int other) {
      Wide& product =
          products[row * pair_of(0, rank) + pair_of(std::min(axis, other), std::max(axis, other))];
      product = wide_sum(product, wide_product(coordinates[other].sum, step));
    };
    for (int other = 0; !products.empty() && other < rank; ++other) add_to_product(other);
    const auto [sum, start, stop] = coordinates[axis];
    coordinates[axis] = {wide_sum(sum, wide_product(widened(cells[row * planes].count), step)), start + step,
                         stop + step};
    if (!products.empty()) add_to_product(axis);
  }
  for (i64 cell = row * planes; cell < (row + 1) * planes; ++cell) {
    for (int axis = 0; !moments.empty() && axis < rank; ++axis)
      moments[cell * rank + axis] += cells[cell].sum * static_cast<f64>(origin[axis]);
    if (positions.empty()) continue;
    for (u64* position : {&positions[cell].least, &positions[cell].greatest, &positions[cell].nan}) {
      if (*position != no_position) *position = static_cast<u64>(new_position(static_cast<i64>(*position)));
    }
  }
}

}  // namespace

void sort_planes(PartialResult& result, const Axes& plane_order) {
  const Axes planes = plane_order.collapsed();
  if (planes.size() <= 1 || planes.count() == 0) return;
  const i64 rows = result.ids.size();
  reorder_planes(result.statistics.cells, rows, planes);
  reorder_planes(result.statistics.positions, rows, planes);
  reorder_planes(result.statistics.moments, rows, planes);
  reorder_planes(result.statistics.ranked, rows, planes);
}

void move_to(PartialResult& result, const Section& pixels) {
  const Dims strides = dense_strides(result.query.shape);
  const Axes chunk(pixels.shape, {strides});
  const i64 first = std::inner_product(pixels.origin.begin(), pixels.origin.end(), strides.begin(), i64{0});
  for (i64 row = 0; row < result.ids.size(); ++row)
    move_row(result, row, pixels.origin, [&](i64 position) { return first + chunk.offsets(position)[0]; });
}

}  // namespace voxpace::labels_detail
