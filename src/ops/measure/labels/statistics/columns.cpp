// Turns a partial result into the columns of a table.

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
  /// Into the statistics, unless the label is absent.
  i64 index;
  const CellStats& stats;
  /// Whether a NaN propagates into its statistics.
  bool has_nan;

  bool has_statistics() const { return stats.valid > 0 && !has_nan; }
};

class Columns {
 public:
  explicit Columns(const PartialResult& result)
      : result_(result),
        selection_(select_rows(result.ids, result.query.ids, result.query.background)),
        statistics_(result.statistics),
        dtype_(result.query.dtype),
        rows_(selection_.ids.size()),
        planes_(element_count(result.query.leading_shape)),
        rank_(result.query.shape.size()) {}

  Array make(Statistic statistic) const {
    switch (statistic) {
      case Statistic::label: return selection_.ids;
      case Statistic::count: return per_label([&](i64 source) { return count_of(source); });
      case Statistic::volume: return volumes();
      case Statistic::centroid: return centroids();
      case Statistic::bbox: return boxes();
      case Statistic::valid: return per_cell([](const Cell& cell) { return cell.stats.valid; });
      case Statistic::sum: return sums();
      case Statistic::mean: return where_defined([&](const Cell& cell) { return mean_of(cell); });
      case Statistic::variance:
        return where_defined([&](const Cell& cell) { return variance_of(cell.stats, dtype_); });
      case Statistic::min: return extremes(&CellStats::least);
      case Statistic::max: return extremes(&CellStats::greatest);
      case Statistic::median:
        return where_defined([&](const Cell& cell) { return result_.medians[cell.index]; });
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

  template <class Visitor>
  void for_each_cell(Visitor visit) const {
    // In locals, which a visitor's stores cannot change.
    const CellStats* const cells = statistics_.cells.data();
    const i64 planes = planes_;
    const bool propagates = result_.query.nan == NanPolicy::propagate;
    i64 row = 0;
    for (const i64 source : selection_.sources) {
      for (i64 index = source * planes; index < (source + 1) * planes; ++index) {
        const CellStats& stats = source == Selection::absent ? empty_cell : cells[index];
        visit(Cell{row, index, stats, propagates && stats.valid < stats.count});
      }
      ++row;
    }
  }

  /// `element(cell)` for each, with the leading axes of the values.
  template <class Element>
  Array per_cell(Element element) const {
    using T = std::invoke_result_t<Element, Cell>;
    Array column(dtype_of<T>, result_.query.shape_of_cells(rows_));
    for_each_cell([&, next = column.data<T>()](const Cell& cell) mutable { *next++ = element(cell); });
    return column;
  }

  template <class Element>
  Array where_defined(Element element) const {
    return per_cell([&](const Cell& cell) { return cell.has_statistics() ? element(cell) : not_a_number; });
  }

  i64 count_of(i64 source) const { return statistics_.cells[source * std::max<i64>(planes_, 1)].count; }

  Array volumes() const {
    const f64 pixel =
        std::accumulate(result_.query.spacing.begin(), result_.query.spacing.end(), 1.0, std::multiplies());
    return per_label([&](i64 source) { return static_cast<f64>(count_of(source)) * pixel; });
  }

  Array centroids() const {
    const auto centroid = [&](i64 source, i64 axis) {
      return statistics_.coordinates[source * rank_ + axis].coordinate_sum /
             static_cast<f64>(count_of(source)) * result_.query.spacing[axis];
    };
    return per_label(rank_, centroid, not_a_number);
  }

  Array boxes() const {
    const auto bound = [&](i64 source, i64 i) {
      const CoordinateStats* const coordinates = &statistics_.coordinates[source * rank_];
      return i < rank_ ? coordinates[i].start : coordinates[i - rank_].stop;
    };
    return per_label(2 * rank_, bound, i64{0});
  }

  f64 sum_of(const Cell& cell) const {
    const CellStats& stats = cell.stats;
    const bool is_exact = !is_float(dtype_) && !has_overflowed(stats.wrapped, stats.sum, dtype_);
    return is_exact ? unwrapped(stats.wrapped, dtype_) : stats.sum;
  }

  f64 mean_of(const Cell& cell) const {
    return dtype_ == DType::float64 ? mean_of_float64(cell.stats)
                                    : sum_of(cell) / static_cast<f64>(cell.stats.valid);
  }

  Array sums() const {
    if (is_float(dtype_))
      return per_cell([](const Cell& cell) { return cell.has_nan ? not_a_number : cell.stats.sum; });
    const Array bits = per_cell([&](const Cell& cell) {
      if (has_overflowed(cell.stats.wrapped, cell.stats.sum, dtype_))
        fail_with_overflow(selection_, cell.row, sum_type(dtype_));
      return cell.stats.wrapped;
    });
    return bits.sharing(bits.with_layout(sum_type(dtype_), bits.shape(), bits.strides()));
  }

  Array extremes(u64 CellStats::* which) const {
    return visit_promoted(dtype_, [&]<class Promoted>(Promoted) {
      using T = std::conditional_t<is_wide_integer(dtype_of<Promoted>), Promoted, f64>;
      return per_cell([&](const Cell& cell) {
        if (!cell.has_statistics()) return std::is_integral_v<T> ? T{0} : std::numeric_limits<T>::quiet_NaN();
        return static_cast<T>(from_ordered_bits<Promoted>(cell.stats.*which));
      });
    });
  }

  Array positions(u64 Positions::* which) const {
    return per_cell([&](const Cell& cell) {
      if (cell.has_nan) return static_cast<i64>(statistics_.positions[cell.index].nan);
      return cell.has_statistics() ? static_cast<i64>(statistics_.positions[cell.index].*which) : nowhere;
    });
  }

  Array centres_of_mass() const {
    Dims shape = result_.query.shape_of_cells(rows_);
    shape.push_back(rank_);
    Array column(DType::float64, shape);
    f64* next = column.data<f64>();
    for_each_cell([&](const Cell& cell) {
      const bool has_mass = cell.has_statistics() && sum_of(cell) != 0;
      for (i64 axis = 0; axis < rank_; ++axis) {
        *next++ = has_mass ? statistics_.moments[cell.index * rank_ + axis] / sum_of(cell) *
                                 result_.query.spacing[axis]
                           : not_a_number;
      }
    });
    return column;
  }

  const PartialResult& result_;
  Selection selection_;
  const Statistics& statistics_;
  DType dtype_;
  i64 rows_;
  i64 planes_;
  i64 rank_;
};

}  // namespace

Table table_of(const PartialResult& result) {
  const Columns columns(result);
  Table table;
  for (const Statistic statistic : result.query.columns)
    table.add(std::string(name_of(statistic)), columns.make(statistic));
  return table;
}

}  // namespace voxpace::labels_detail
