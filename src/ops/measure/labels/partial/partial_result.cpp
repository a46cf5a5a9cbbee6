#include "ops/measure/labels/partial/partial_result.hpp"

#include <algorithm>
#include <numeric>

namespace voxpace::labels_detail {
namespace {

/// `items` is [row][plane][any more].
template <class T>
void reorder_planes(std::vector<T>& items, i64 rows, const Axes& planes) {
  if (items.empty()) return;
  const i64 count = planes.count();
  const i64 width = std::ssize(items) / rows / count;
  const std::vector<T> before = items;
  for (i64 plane = 0; plane < count; ++plane) {
    const i64 source = planes.offsets(plane)[0];
    for (i64 row = 0; row < rows; ++row)
      std::copy_n(&before[(row * count + source) * width], width, &items[(row * count + plane) * width]);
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
  const auto& [origin, shape] = pixels;
  Statistics& statistics = result.statistics;
  const int rank = shape.size();
  const i64 planes = result.query.planes();
  for (i64 row = 0; !statistics.coordinates.empty() && row < result.ids.size(); ++row) {
    const Wide count = widened(statistics.cells[row * planes].count);
    CoordinateStats* const coordinates = &statistics.coordinates[row * rank];
    // Axis by axis, as the product (a + step) × b gains step × the sum of b.
    for (int axis = 0; axis < rank; ++axis) {
      const i64 step = origin[axis];
      const auto add_to_product = [&](int other) {
        Wide& product =
            statistics
                .products[row * pair_of(0, rank) + pair_of(std::min(axis, other), std::max(axis, other))];
        product = wide_sum(product, wide_product(coordinates[other].sum, step));
      };
      for (int other = 0; !statistics.products.empty() && other < rank; ++other) add_to_product(other);
      const auto [sum, start, stop] = coordinates[axis];
      coordinates[axis] = {wide_sum(sum, wide_product(count, step)), start + step, stop + step};
      if (!statistics.products.empty()) add_to_product(axis);
    }
  }
  for (i64 i = 0; i < std::ssize(statistics.moments); ++i) {
    const CellStats& cell = statistics.cells[i / rank];
    statistics.moments[i] += cell.sum * static_cast<f64>(origin[static_cast<int>(i % rank)]);
  }

  const Dims strides = dense_strides(result.query.shape);
  const Axes chunk(shape, {strides});
  const i64 first = std::inner_product(origin.begin(), origin.end(), strides.begin(), i64{0});
  for (Positions& positions : statistics.positions) {
    for (u64* position : {&positions.least, &positions.greatest, &positions.nan}) {
      if (*position != no_position)
        *position = static_cast<u64>(first + chunk.offsets(static_cast<i64>(*position))[0]);
    }
  }
}

}  // namespace voxpace::labels_detail
