// Turns findings into the columns of a table.

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>

#include "core/shape.hpp"
#include "ops/measure/labels/partial/partial_result.hpp"
#include "ops/measure/labels/statistics/huge_values.hpp"
#include "ops/measure/labels/values.hpp"

namespace voxpace::labels_detail {
namespace {

constexpr f64 not_a_number = std::numeric_limits<f64>::quiet_NaN();
constexpr i64 nowhere = -1;

/// One label in one plane.
struct Cell {
  i64 row;
  /// Into the tallies, unless the label is absent.
  i64 index;
  const Tally& tally;
  /// Whether a NaN propagates into its statistics.
  bool is_spoilt;

  bool has_statistics() const { return tally.valid > 0 && !is_spoilt; }
};

class Columns {
 public:
  explicit Columns(const Findings& findings)
      : findings_(findings),
        selection_(select_rows(findings.ids, findings.query.ids, findings.query.background)),
        tallies_(findings.tallies),
        dtype_(findings.query.dtype),
        rows_(selection_.ids.size()),
        planes_(element_count(findings.query.leading_shape)),
        rank_(findings.query.shape.size()) {}

  Array make(Statistic statistic) const {
    switch (statistic) {
      case Statistic::label: return selection_.ids;
      case Statistic::count: return per_label([&](i64 source) { return count_of(source); });
      case Statistic::volume: return volumes();
      case Statistic::centroid: return centroids();
      case Statistic::bbox: return boxes();
      case Statistic::valid: return per_cell([](const Cell& cell) { return cell.tally.valid; });
      case Statistic::sum: return sums();
      case Statistic::mean: return where_defined([&](const Cell& cell) { return mean_of(cell); });
      case Statistic::variance:
        return where_defined([&](const Cell& cell) { return variance_of(cell.tally, dtype_); });
      case Statistic::min: return extremes(&Tally::least);
      case Statistic::max: return extremes(&Tally::greatest);
      case Statistic::median:
        return where_defined([&](const Cell& cell) { return findings_.medians[cell.index]; });
      case Statistic::argmin: return positions(&Positions::least);
      case Statistic::argmax: return positions(&Positions::greatest);
      default: return centres_of_mass();
    }
  }

 private:
  /// `element(source row, i)` for each i below `width`.
  template <class Element, class T>
  Array per_label(i64 width, Element element, T if_absent) const {
    Array column(dtype_of<T>, {rows_, width});
    T* next = column.data<T>();
    for (const i64 source : selection_.sources) {
      for (i64 i = 0; i < width; ++i) *next++ = source == Selection::absent ? if_absent : element(source, i);
    }
    return column;
  }

  template <class Element>
  Array per_label(Element element) const {
    using T = std::invoke_result_t<Element, i64>;
    Array column(dtype_of<T>, {rows_});
    std::ranges::transform(selection_.sources, column.data<T>(),
                           [&](i64 source) { return source == Selection::absent ? T{0} : element(source); });
    return column;
  }

  Dims shape_of_cells() const {
    Dims shape{rows_};
    for (const i64 extent : findings_.query.leading_shape) shape.push_back(extent);
    return shape;
  }

  template <class Visitor>
  void for_each_cell(Visitor visit) const {
    // In locals, which a visitor's stores cannot change.
    const Tally* const cells = tallies_.cells.data();
    const i64 planes = planes_;
    const bool propagates = findings_.query.nan == NanPolicy::propagate;
    i64 row = 0;
    for (const i64 source : selection_.sources) {
      for (i64 index = source * planes; index < (source + 1) * planes; ++index) {
        const Tally& tally = source == Selection::absent ? no_tally : cells[index];
        visit(Cell{row, index, tally, propagates && tally.valid < tally.count});
      }
      ++row;
    }
  }

  /// `element(cell)` for each, with the leading axes of the values.
  template <class Element>
  Array per_cell(Element element) const {
    using T = std::invoke_result_t<Element, Cell>;
    Array column(dtype_of<T>, shape_of_cells());
    for_each_cell([&, next = column.data<T>()](const Cell& cell) mutable { *next++ = element(cell); });
    return column;
  }

  template <class Element>
  Array where_defined(Element element) const {
    return per_cell([&](const Cell& cell) { return cell.has_statistics() ? element(cell) : not_a_number; });
  }

  i64 count_of(i64 source) const { return tallies_.cells[source * std::max<i64>(planes_, 1)].count; }

  Array volumes() const {
    const f64 pixel = std::accumulate(findings_.query.spacing.begin(), findings_.query.spacing.end(), 1.0,
                                      std::multiplies());
    return per_label([&](i64 source) { return static_cast<f64>(count_of(source)) * pixel; });
  }

  Array centroids() const {
    const auto centroid = [&](i64 source, i64 axis) {
      return tallies_.spans[source * rank_ + axis].coordinate_sum / static_cast<f64>(count_of(source)) *
             findings_.query.spacing[axis];
    };
    return per_label(rank_, centroid, not_a_number);
  }

  Array boxes() const {
    const auto bound = [&](i64 source, i64 i) {
      const Span* const spans = &tallies_.spans[source * rank_];
      return i < rank_ ? spans[i].start : spans[i - rank_].stop;
    };
    return per_label(2 * rank_, bound, i64{0});
  }

  f64 sum_of(const Cell& cell) const {
    const Tally& tally = cell.tally;
    const bool is_exact = !is_float(dtype_) && !has_overflowed(tally.wrapped, tally.sum, dtype_);
    return is_exact ? unwrapped(tally.wrapped, dtype_) : tally.sum;
  }

  f64 mean_of(const Cell& cell) const {
    return dtype_ == DType::float64 ? mean_of_float64(cell.tally)
                                    : sum_of(cell) / static_cast<f64>(cell.tally.valid);
  }

  Array sums() const {
    if (is_float(dtype_))
      return per_cell([](const Cell& cell) { return cell.is_spoilt ? not_a_number : cell.tally.sum; });
    const Array bits = per_cell([&](const Cell& cell) {
      if (has_overflowed(cell.tally.wrapped, cell.tally.sum, dtype_))
        fail_with_overflow(selection_, cell.row, sum_type(dtype_));
      return cell.tally.wrapped;
    });
    return bits.sharing(bits.with_layout(sum_type(dtype_), bits.shape(), bits.strides()));
  }

  Array extremes(u64 Tally::* which) const {
    return visit_held(dtype_, [&]<class Held>(Held) {
      using T = std::conditional_t<is_wide_integer(dtype_of<Held>), Held, f64>;
      return per_cell([&](const Cell& cell) {
        if (!cell.has_statistics()) return std::is_integral_v<T> ? T{0} : std::numeric_limits<T>::quiet_NaN();
        return static_cast<T>(value_with_order<Held>(cell.tally.*which));
      });
    });
  }

  Array positions(u64 Positions::* which) const {
    return per_cell([&](const Cell& cell) {
      if (cell.is_spoilt) return static_cast<i64>(tallies_.positions[cell.index].nan);
      return cell.has_statistics() ? static_cast<i64>(tallies_.positions[cell.index].*which) : nowhere;
    });
  }

  Array centres_of_mass() const {
    Dims shape = shape_of_cells();
    shape.push_back(rank_);
    Array column(DType::float64, shape);
    f64* next = column.data<f64>();
    for_each_cell([&](const Cell& cell) {
      const bool has_mass = cell.has_statistics() && sum_of(cell) != 0;
      for (i64 axis = 0; axis < rank_; ++axis) {
        *next++ = has_mass ? tallies_.moments[cell.index * rank_ + axis] / sum_of(cell) *
                                 findings_.query.spacing[axis]
                           : not_a_number;
      }
    });
    return column;
  }

  const Findings& findings_;
  Selection selection_;
  const Tallies& tallies_;
  DType dtype_;
  i64 rows_;
  i64 planes_;
  i64 rank_;
};

}  // namespace

Table table_of(const Findings& findings) {
  const Columns columns(findings);
  Table table;
  for (const Statistic statistic : findings.query.columns)
    table.add(std::string(name_of(statistic)), columns.make(statistic));
  return table;
}

}  // namespace voxpace::labels_detail
