// The host's part in making a table: what columns there are, and where they lie.

#include "ops/measure/labels/statistics/columns.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>
#include <string>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "core/system/recycled.hpp"
#include "ops/measure/labels/partial/partial_result.hpp"
#include "ops/measure/labels/statistics/surface.hpp"
#include "ops/measure/labels/values.hpp"

namespace voxpace {

using namespace labels_detail;

namespace {

static_assert(MOST_AXES == max_rank && ABSENT == Selection::absent);

struct Column {
  std::string_view name;
  i64 TableFormat::* first_word;
};

/// In the order of Statistic.
constexpr std::array<Column, static_cast<std::size_t>(Statistic::center_of_mass) + 1> all_columns{{
    {"label", nullptr},
    {"count", &TableFormat::count},
    {"volume", &TableFormat::volume},
    {"centroid", &TableFormat::centroid},
    {"bbox", &TableFormat::bbox},
    {"touches_border", &TableFormat::touches_border},
    {"diameter", &TableFormat::diameter},
    {"axis_lengths", &TableFormat::axis_lengths},
    {"eccentricity", &TableFormat::eccentricity},
    {"orientation", &TableFormat::orientation},
    {"surface", &TableFormat::surface},
    {"valid", &TableFormat::valid},
    {"sum", &TableFormat::sum},
    {"mean", &TableFormat::mean},
    {"variance", &TableFormat::variance},
    {"std", &TableFormat::standard_deviation},
    {"min", &TableFormat::least},
    {"max", &TableFormat::greatest},
    {"median", &TableFormat::median},
    {"quantiles", &TableFormat::quantiles},
    {"argmin", &TableFormat::argmin},
    {"argmax", &TableFormat::argmax},
    {"center_of_mass", &TableFormat::center_of_mass},
}};

const Column& column_of(Statistic statistic) { return all_columns.at(static_cast<std::size_t>(statistic)); }

DType type_of(Statistic statistic, DType values) {
  switch (statistic) {
    case Statistic::touches_border: return DType::boolean;
    case Statistic::count:
    case Statistic::bbox:
    case Statistic::valid:
    case Statistic::argmin:
    case Statistic::argmax: return DType::int64;
    case Statistic::sum: return sum_type(values);
    case Statistic::min:
    case Statistic::max: return is_wide_integer(values) ? values : DType::float64;
    default: return DType::float64;
  }
}

Dims shape_of(Statistic statistic, const Query& query, i64 rows) {
  Dims shape = needs_values(statistic) ? query.shape_of_cells(rows) : Dims{rows};
  switch (statistic) {
    case Statistic::centroid:
    case Statistic::axis_lengths:
    case Statistic::center_of_mass: shape.push_back(query.shape.size()); break;
    case Statistic::bbox: shape.push_back(2 * query.shape.size()); break;
    case Statistic::quantiles: shape.push_back(std::ssize(query.quantiles)); break;
    default: break;
  }
  return shape;
}

}  // namespace

std::string_view name_of(Statistic statistic) { return column_of(statistic).name; }

Statistic statistic_named(std::string_view name) {
  const auto index = std::ranges::find(all_columns, name, &Column::name) - all_columns.begin();
  if (index < std::ssize(all_columns)) return static_cast<Statistic>(index);
  if (name == "area") fail("stats has 'area': ask for 'volume', which in a picture is the area");
  if (name == "perimeter")
    fail("stats has 'perimeter': ask for 'surface', which in a picture is the perimeter");
  std::string known;
  for (const Column& each : all_columns) known.append(known.empty() ? "" : ", ").append(each.name);
  fail("stats has '{}', which is none of {}", name, known);
}

TableLayout::TableLayout(const Query& query, i64 rows) : query_(query) {
  const int rank = query.shape.size();
  const DType promoted = promoted_type(query.dtype);
  format_ = {
      .rows = rows,
      .planes = query.planes(),
      .pixel_volume = std::accumulate(query.spacing.begin(), query.spacing.end(), 1.0, std::multiplies()),
      .ball_volume = std::pow(std::numbers::pi / 4, rank / 2.0) / std::tgamma(rank / 2.0 + 1),
      .huge_scale = huge_scale,
      .rank = rank,
      .is_stacked = i32{query.stacked_images > 1},
      .quantile_count = static_cast<i32>(query.quantiles.size()),
      .fraction_count = static_cast<i32>(query.mask().fractions),
      .has_order = i32{query.mask().extremes},
      .propagates_nan = i32{query.nan == NanPolicy::propagate},
      .may_be_huge = i32{may_be_huge(query.dtype, query.mask())},
      .is_float = i32{is_float(promoted)},
      .is_signed = i32{is_signed_integer(promoted)},
      .value_bits = static_cast<i32>(8 * size_of(promoted))};
  std::ranges::copy(query.shape, format_.shape);
  format_.shape[0] /= query.stacked_images;
  format_.pixels = element_count(query.shape) / query.stacked_images;
  std::ranges::copy(query.spacing, format_.spacing);
  if (query.mask().exits) std::ranges::copy(exit_weights(query.spacing), format_.exit_weights);

  for (const Column& column : std::span(all_columns).subspan(1)) format_.*column.first_word = NO_COLUMN;
  for (const Statistic statistic : query.columns) {
    const i64 bytes =
        element_count(shape_of(statistic, query, rows)) * size_of(type_of(statistic, query.dtype));
    if (statistic == Statistic::label || bytes == 0) continue;
    format_.*column_of(statistic).first_word = words_;
    words_ += ceil_div(bytes, sizeof(u64));
  }
}

Table TableLayout::table_in(const Array& words, const Array& ids) const {
  Table table;
  for (const Statistic statistic : query_.columns) {
    const auto [name, first_word] = column_of(statistic);
    if (statistic == Statistic::label) {
      table.add(std::string(name), ids);
      continue;
    }
    u64* const first = words.data<u64>() + std::max<i64>(format_.*first_word, 0);
    table.add(std::string(name), words.sharing(View(Memory::host, first, type_of(statistic, query_.dtype),
                                                    shape_of(statistic, query_, format_.rows))));
  }
  return table;
}

Table labels_detail::table_of(Job& job, const PartialResult& result) {
  return table_of(job, result,
                  select_rows(copy_of_ids(result.ids), result.query.ids, result.query.background));
}

Table labels_detail::table_of(Job& job, const PartialResult& result, const Selection& rows) {
  const Query& query = result.query;
  // An ellipsoid takes far longer than any other column.
  const i64 cells_per_task = query.mask().products ? 1 << 8 : 1 << 11;
  const TableLayout layout(query, rows.ids.size());
  const Statistics& found = result.statistics;
  const Records records{found.cells.data(),  found.positions.data(),   found.moments.data(),
                        found.ranked.data(), found.coordinates.data(), found.products.data(),
                        found.exits.data(),  query.quantiles.data()};
  const Array words = recycled_download(DType::uint64, {layout.words()});
  const i64 planes = query.reads_values() ? query.planes() : 0;
  const i64 rows_per_task = ceil_div(cells_per_task, query.planes());
  std::vector<i64> overflows(static_cast<std::size_t>(ceil_div(rows.ids.size(), rows_per_task)), ABSENT);
  job.parallel_for(std::ssize(overflows), 0, [&](i64 task, int) {
    // A copy, which stores to the table cannot change.
    const TableFormat format = layout.format();
    u64* const table = words.data<u64>();
    for (i64 row = task * rows_per_task; row < std::min((task + 1) * rows_per_task, format.rows); ++row) {
      const i64 source = rows.source_of(row);
      write_row(&format, &records, table, row, source);
      for (i64 plane = 0; plane < planes; ++plane) {
        if (write_cell(&format, &records, table, row * planes + plane,
                       source == ABSENT ? source : source * planes + plane))
          continue;
        overflows[task] = row;
        return;
      }
    }
  });
  for (const i64 row : overflows) {
    if (row != ABSENT) fail_with_overflow(rows, row, sum_type(query.dtype));
  }
  return layout.table_in(words, rows.ids);
}

}  // namespace voxpace
