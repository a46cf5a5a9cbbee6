#include "ops/measure/labels/query.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "ops/measure/labels/ids/ids.hpp"

namespace voxpace::labels_detail {
namespace {

using enum Statistic;

bool needs_values(Statistic statistic) { return statistic >= valid; }

std::vector<Statistic> choose_columns(const LabelStatsOptions& options, bool has_values) {
  std::vector columns{label, count};
  if (has_values && options.nan == NanPolicy::omit) columns.push_back(valid);
  const auto defaults =
      has_values ? std::vector{sum, mean, variance, min, max, centroid, bbox} : std::vector{centroid, bbox};
  for (const Statistic statistic : options.stats.value_or(defaults)) {
    if (needs_values(statistic) && !has_values)
      fail("stats asks for '{}', which needs values", name_of(statistic));
    if (std::ranges::find(columns, statistic) == columns.end()) columns.push_back(statistic);
  }
  return columns;
}

std::vector<double> checked_spacing(const std::vector<double>& spacing, const Dims& shape) {
  for (const double step : spacing) {
    if (!(step > 0 && std::isfinite(step))) fail("spacing must be positive and finite, but has {}", step);
  }
  const auto rank = static_cast<std::size_t>(shape.size());
  if (spacing.size() <= 1) return std::vector(rank, spacing.empty() ? 1.0 : spacing.front());
  if (spacing.size() != rank)
    fail("spacing has {} values, but labels has shape {}", spacing.size(), to_string(shape));
  return spacing;
}

i64 checked_border(i64 border, const Dims& shape) {
  if (border < 0) fail("border must not be negative, but is {}", border);
  for (const i64 extent : shape) {
    if (border > 0 && border >= ceil_div(extent, 2))
      fail("border {} leaves nothing of labels with shape {}", border, to_string(shape));
  }
  return border;
}

/// Adds what the arrays say to a query that has its options.
Query with_arrays(const Chunk& chunk, const Dims& whole_shape, Query query) {
  const Dims& shape = chunk.labels.shape();
  check_chunk(shape, chunk.origin, whole_shape);
  query.shape = whole_shape;
  const Labels* const prepared = chunk.labels.prepared();
  query.id_type = id_type_of(prepared != nullptr ? prepared->ids().dtype() : chunk.labels.pixels().dtype());
  if (!chunk.values) return query;

  const Dims& all_axes = chunk.values->shape();
  if (all_axes.size() < shape.size() ||
      !std::equal(shape.begin(), shape.end(), all_axes.end() - shape.size())) {
    fail("values has shape {}, which does not end with the shape of labels, {}", to_string(all_axes),
         to_string(shape));
  }
  if (query.is_of_sums() || std::ranges::any_of(query.columns, needs_values)) {
    query.leading_shape = Dims(all_axes.begin(), all_axes.end() - shape.size());
    query.dtype = chunk.values->dtype();
    if (query.ids && std::ssize(*query.ids) > most_elements / query.planes()) {
      fail("a result for {} ids and {} planes of values is too large", query.ids->size(), query.planes());
    }
  }
  return query;
}

std::string describe(const Query& query) {
  std::string text =
      fmt::format("{} ids in shape {}, {} values with leading axes {}", name_of(query.id_type),
                  to_string(query.shape), name_of(query.dtype), to_string(query.leading_shape));
  if (!query.is_of_sums()) text.append(", columns");
  for (const Statistic column : query.columns) text.append(" ").append(name_of(column));
  return text;
}

}  // namespace

bool Query::has_any(std::initializer_list<Statistic> some) const {
  return std::ranges::find_first_of(columns, some) != columns.end();
}

bool Query::reads_values() const {
  return (is_of_sums() || std::ranges::any_of(columns, needs_values)) && element_count(leading_shape) > 0;
}

ColumnMask Query::mask() const {
  const bool coordinates = has_any({centroid, bbox});
  if (!reads_values()) return {.coordinates = coordinates};
  return {.sum = has_any({sum, mean, variance, center_of_mass}),
          .squares = has_any({variance}),
          .extremes = has_any({min, max, median, argmin, argmax}) ||
                      (dtype == DType::float64 && has_any({mean, variance})),
          .positions = has_any({argmin, argmax}),
          .coordinates = coordinates,
          .moments = has_any({center_of_mass})};
}

i64 Query::planes() const { return std::max<i64>(element_count(leading_shape), 1); }

Dims Query::shape_of_cells(i64 rows) const {
  Dims cells{rows};
  for (const i64 extent : leading_shape) cells.push_back(extent);
  return cells;
}

Query query_of(const Chunk& chunk, const Dims& whole_shape, const LabelStatsOptions& options) {
  return with_arrays(chunk, whole_shape,
                     {.columns = choose_columns(options, chunk.values.has_value()),
                      .ids = options.ids,
                      .background = options.background,
                      .spacing = checked_spacing(options.spacing, whole_shape),
                      .nan = options.nan});
}

Query query_of(const Chunk& chunk, const Dims& whole_shape, const LabelSumsOptions& options) {
  return with_arrays(
      chunk, whole_shape,
      {.ids = options.ids, .border = checked_border(options.border, whole_shape), .nan = options.nan});
}

void check_mergeable(const Query& a, const Query& b) {
  if (describe(a) != describe(b))
    fail("cannot merge a part with {} and one with {}", describe(a), describe(b));
  const auto require = [](bool is_same, std::string_view option) {
    if (!is_same) fail("cannot merge parts that were given different values of {}", option);
  };
  require(a.ids == b.ids, "ids");
  require(a.background == b.background, "background");
  require(a.spacing == b.spacing, "spacing");
  require(a.border == b.border, "border");
  require(a.nan == b.nan, "nan");
}

}  // namespace voxpace::labels_detail
