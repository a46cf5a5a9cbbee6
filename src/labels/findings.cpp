#include "labels/findings.hpp"

#include <algorithm>
#include <numeric>
#include <string>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "labels/variance.hpp"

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

/// Adds one row of `from` to one of `to`, which is all zeros if this is its first.
void join_row(Findings& to, i64 to_row, const Findings& from, i64 from_row) {
  const i64 planes = to.planes();
  const i64 rank = to.shape.size();
  Tallies& mine = to.tallies;
  const Tallies& theirs = from.tallies;
  const bool is_first = mine.cells[to_row * planes].count == 0;
  for (i64 axis = 0; axis < rank && !theirs.spans.empty(); ++axis) {
    const Span& span = theirs.spans[from_row * rank + axis];
    Span& target = mine.spans[to_row * rank + axis];
    target = is_first ? span : joined(target, span);
  }
  for (i64 plane = 0; plane < planes; ++plane) {
    const i64 target = to_row * planes + plane;
    const i64 source = from_row * planes + plane;
    if (!theirs.positions.empty()) {
      const Positions& positions = theirs.positions[source];
      mine.positions[target] =
          is_first ? positions
                   : joined(mine.cells[target], mine.positions[target], theirs.cells[source], positions);
    }
    for (i64 axis = 0; axis < rank && !theirs.moments.empty(); ++axis)
      mine.moments[target * rank + axis] += theirs.moments[source * rank + axis];
    mine.cells[target] = is_first
                             ? theirs.cells[source]
                             : joined(mine.cells[target], theirs.cells[source], to.dtype == DType::float64);
  }
}

template <class T>
void make_room(std::vector<T>& items, const Findings& a, const Findings& b, std::vector<T> Tallies::* which,
               i64 rows) {
  const Findings& model = a.ids.size() > 0 ? a : b;
  if (rows > 0) items.resize((model.tallies.*which).size() / model.ids.size() * rows);
}

}  // namespace

i64 Findings::planes() const { return std::max<i64>(element_count(leading_shape), 1); }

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
  for (i64 i = 0; i < std::ssize(tallies.spans); ++i) {
    const i64 step = origin[static_cast<int>(i % rank)];
    const i64 row = i / rank;
    const auto count = static_cast<f64>(tallies.cells[row * findings.planes()].count);
    Span& span = tallies.spans[i];
    span = {span.coordinate_sum + count * static_cast<f64>(step), span.start + step, span.stop + step};
  }
  for (i64 i = 0; i < std::ssize(tallies.moments); ++i) {
    const Tally& cell = tallies.cells[i / rank];
    tallies.moments[i] += cell.sum * static_cast<f64>(origin[static_cast<int>(i % rank)]);
  }

  const Dims strides = dense_strides(findings.shape);
  const Axes chunk(shape, {strides});
  const i64 first = std::inner_product(origin.begin(), origin.end(), strides.begin(), i64{0});
  for (Positions& positions : tallies.positions) {
    for (u64* position : {&positions.least, &positions.greatest, &positions.nan}) {
      if (*position != no_position)
        *position = static_cast<u64>(first + chunk.offsets(static_cast<i64>(*position))[0]);
    }
  }
}

Findings merge(const Findings& a, const Findings& b) {
  const auto describe = [](const Findings& side) {
    std::string text =
        fmt::format("{} ids in shape {}, {} values with leading axes {}, columns", name_of(side.ids.dtype()),
                    to_string(side.shape), name_of(side.dtype), to_string(side.leading_shape));
    for (const Statistic column : side.columns) text.append(" ").append(name_of(column));
    return text;
  };
  if (describe(a) != describe(b))
    fail("cannot merge tallies of {} with tallies of {}", describe(a), describe(b));

  std::vector<u64> keys(a.ids.data<u64>(), a.ids.data<u64>() + a.ids.size());
  keys.insert(keys.end(), b.ids.data<u64>(), b.ids.data<u64>() + b.ids.size());
  const Numbering numbering = number_keys(a.ids.dtype(), keys);
  const i64 rows = numbering.ids.size();
  check_label_count(rows);
  Findings both{a.options, a.columns, a.shape, a.leading_shape, a.dtype, numbering.ids, {}};
  make_room(both.tallies.cells, a, b, &Tallies::cells, rows);
  make_room(both.tallies.positions, a, b, &Tallies::positions, rows);
  make_room(both.tallies.spans, a, b, &Tallies::spans, rows);
  make_room(both.tallies.moments, a, b, &Tallies::moments, rows);
  for (i64 row = 0; row < a.ids.size(); ++row) join_row(both, numbering.rows[row], a, row);
  for (i64 row = 0; row < b.ids.size(); ++row) join_row(both, numbering.rows[a.ids.size() + row], b, row);
  return both;
}

}  // namespace voxpace::labels_detail
