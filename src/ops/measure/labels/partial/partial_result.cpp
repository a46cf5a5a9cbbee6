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

void extend(Findings& findings, i64 rows) {
  const auto lengthen = [&](const auto& blank, i64 width, auto& records) {
    records.resize(static_cast<std::size_t>(checked_product(rows, width)), blank);
  };
  for_each_kind_of_record(findings.query, lengthen, findings);
}

void sort_planes(Findings& findings, const Scene& scene) {
  const Axes planes = Axes(scene.leading_shape, {scene.leading_steps}).collapsed();
  if (planes.size() <= 1 || planes.count() == 0) return;
  const i64 rows = findings.ids.size();
  reorder_planes(findings.tallies.cells, rows, planes);
  reorder_planes(findings.tallies.positions, rows, planes);
  reorder_planes(findings.tallies.moments, rows, planes);
  reorder_planes(findings.medians, rows, planes);
}

void move_to(Findings& findings, const Dims& shape, const Dims& origin) {
  Tallies& tallies = findings.tallies;
  const int rank = shape.size();
  const i64 planes = findings.query.planes();
  for (i64 i = 0; i < std::ssize(tallies.spans); ++i) {
    const i64 step = origin[static_cast<int>(i % rank)];
    const i64 row = i / rank;
    const auto count = static_cast<f64>(tallies.cells[row * planes].count);
    Span& span = tallies.spans[i];
    span = {span.coordinate_sum + count * static_cast<f64>(step), span.start + step, span.stop + step};
  }
  for (i64 i = 0; i < std::ssize(tallies.moments); ++i) {
    const Tally& cell = tallies.cells[i / rank];
    tallies.moments[i] += cell.sum * static_cast<f64>(origin[static_cast<int>(i % rank)]);
  }

  const Dims strides = dense_strides(findings.query.shape);
  const Axes chunk(shape, {strides});
  const i64 first = std::inner_product(origin.begin(), origin.end(), strides.begin(), i64{0});
  for (Positions& positions : tallies.positions) {
    for (u64* position : {&positions.least, &positions.greatest, &positions.nan}) {
      if (*position != no_position)
        *position = static_cast<u64>(first + chunk.offsets(static_cast<i64>(*position))[0]);
    }
  }
}

}  // namespace voxpace::labels_detail
