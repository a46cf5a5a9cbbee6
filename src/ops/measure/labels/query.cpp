#include "ops/measure/labels/query.hpp"

#include <algorithm>
#include <string>

#include "core/fail.hpp"
#include "core/option_checks.hpp"
#include "core/per_axis.hpp"
#include "core/shape.hpp"
#include "ops/measure/labels/ids/ids.hpp"
#include "ops/measure/labels/values.hpp"

namespace voxpace::labels_detail {
namespace {

using enum Statistic;

constexpr std::size_t most_quantiles = 1 << 16;

std::vector<Statistic> choose_columns(const LabelStatsOptions& options, bool has_values, const Dims& shape) {
  std::vector columns{label, count};
  if (has_values && options.nan == NanPolicy::omit) columns.push_back(valid);
  std::vector wanted = options.stats.value_or(
      has_values ? std::vector{sum, mean, variance, min, max, centroid, bbox} : std::vector{centroid, bbox});
  if (!options.quantiles.empty()) wanted.push_back(Statistic::quantiles);
  for (const Statistic statistic : wanted) {
    if (statistic == Statistic::quantiles && options.quantiles.empty())
      fail("stats asks for 'quantiles', but the option quantiles lists none");
    if (needs_values(statistic) && !has_values)
      fail("stats asks for '{}', which needs values", name_of(statistic));
    if (!suits_rank(statistic, shape.size())) {
      fail("stats asks for '{}', which an image of rank {} does not have; axes can choose an image's axes",
           name_of(statistic), shape.size());
    }
    if (std::ranges::find(columns, statistic) == columns.end()) columns.push_back(statistic);
  }
  return columns;
}

std::vector<double> checked_quantiles(const std::vector<double>& fractions) {
  check_fractions("quantiles", fractions, most_quantiles);
  return fractions;
}

i64 checked_border(i64 border, const Dims& shape) {
  check_not_negative("border", border);
  for (const i64 extent : shape) {
    if (border > 0 && border >= ceil_div(extent, 2))
      fail("border {} leaves nothing of labels with shape {}", border, to_string(shape));
  }
  return border;
}

/// The values with an axis moved in front of the last `rank`, unless it is there already.
View with_planes_first(const View& values, int channel_axis, int rank) {
  Dims order;
  for (int axis = 0; axis < values.rank(); ++axis) order.push_back(axis);
  const int last_leading = values.rank() - rank - 1;
  if (last_leading >= 0 && channel_axis > last_leading)
    std::rotate(order.begin() + last_leading, order.begin() + channel_axis, order.begin() + channel_axis + 1);
  return values.transposed(order);
}

bool ends_with(const Dims& all_axes, const Dims& shape) {
  return all_axes.size() >= shape.size() &&
         std::equal(shape.begin(), shape.end(), all_axes.end() - shape.size());
}

View checked_values(const View& values, const Dims& shape, std::optional<i64> channel_axis) {
  const int rank = values.rank();
  if (channel_axis) {
    if (*channel_axis < -rank || *channel_axis >= rank)
      fail("channel_axis is {}, but values has shape {}", *channel_axis, to_string(values.shape()));
    View moved = with_planes_first(values, checked_axis(*channel_axis, rank), shape.size());
    if (rank > shape.size() && ends_with(moved.shape(), shape)) return moved;
    fail("values has shape {}, which without channel_axis {} does not end with the shape of labels, {}",
         to_string(values.shape()), *channel_axis, to_string(shape));
  }
  if (ends_with(values.shape(), shape)) return values;
  std::string advice;
  for (int axis = 0; axis < rank; ++axis) {
    if (ends_with(with_planes_first(values, axis, shape.size()).shape(), shape))
      advice =
          fmt::format("; if axis {0} holds channels, give channel_axis={0}", axis + 1 == rank ? -1 : axis);
  }
  fail("values has shape {}, which does not end with the shape of labels, {}{}", to_string(values.shape()),
       to_string(shape), advice);
}

/// Adds what the arrays say to a query that has its options.
Query with_arrays(const Chunk& chunk, const Dims& whole_shape, Query query) {
  const Dims& shape = chunk.labels.shape();
  check_chunk(shape, chunk.origin, whole_shape);
  query.shape = whole_shape;
  query.id_type =
      id_type_of(chunk.prepared != nullptr ? chunk.prepared->ids().dtype() : chunk.labels.dtype());
  if (!chunk.values) return query;

  const Dims& all_axes = chunk.values->shape();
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

Chunk chunk_of(const LabelsRef& labels, const std::optional<View>& values, std::optional<i64> channel_axis,
               Halo halo) {
  Chunk chunk{labels.pixels(), labels.prepared()};
  for (int axis = 0; halo == Halo::one_pixel && axis < chunk.labels.rank(); ++axis) {
    if (labels.shape()[axis] < 2)
      fail("labels has shape {}, which has no room for a halo", to_string(labels.shape()));
    chunk.labels = chunk.labels.sliced(axis, 1, labels.shape()[axis] - 1);
  }
  if (values) chunk.values = checked_values(*values, chunk.labels.shape(), channel_axis);
  if (channel_axis && !values) fail("channel_axis is {}, but there are no values", *channel_axis);
  return chunk;
}

bool suits_rank(Statistic statistic, int rank) {
  if (statistic == eccentricity || statistic == orientation) return rank == 2;
  if (statistic == surface) return rank >= 1 && rank <= 3;
  return statistic != diameter || rank >= 1;
}

bool Query::has_any(std::initializer_list<Statistic> some) const {
  return std::ranges::find_first_of(columns, some) != columns.end();
}

bool Query::reads_values() const {
  return (is_of_sums() || std::ranges::any_of(columns, needs_values)) && element_count(leading_shape) > 0;
}

std::vector<double> Query::fractions() const {
  std::vector all = quantiles;
  if (has_any({median})) all.push_back(0.5);
  return all;
}

ColumnMask Query::mask() const {
  ColumnMask mask{.products = has_any({axis_lengths, eccentricity, orientation}),
                  .exits = has_any({surface})};
  mask.coordinates = mask.products || has_any({centroid, bbox, touches_border});
  if (!reads_values()) return mask;
  mask.squares = has_any({variance, standard_deviation});
  mask.moments = has_any({center_of_mass});
  // Coordinates tell which image of a stack a label is in.
  if (mask.moments && stacked_images > 1) mask.coordinates = true;
  mask.sum = mask.squares || mask.moments || has_any({sum, mean});
  mask.positions = has_any({argmin, argmax});
  mask.fractions = std::ssize(fractions());
  mask.extremes = mask.positions || mask.fractions > 0 || has_any({min, max}) ||
                  (dtype == DType::float64 && (mask.squares || has_any({mean})));
  return mask;
}

i64 Query::planes() const { return std::max<i64>(element_count(leading_shape), 1); }

Dims Query::shape_of_cells(i64 rows) const {
  Dims cells{rows};
  for (const i64 extent : leading_shape) cells.push_back(extent);
  return cells;
}

Query query_of(const Chunk& chunk, const Dims& whole_shape, const LabelStatsOptions& options) {
  return with_arrays(chunk, whole_shape,
                     {.columns = choose_columns(options, chunk.values.has_value(), whole_shape),
                      .ids = options.ids,
                      .background = options.background,
                      .spacing = spacing_of_all_axes(options.spacing, whole_shape),
                      .quantiles = checked_quantiles(options.quantiles),
                      .nan = options.nan});
}

Query query_of(const Chunk& chunk, const Dims& whole_shape, const LabelSumsOptions& options) {
  Query query = with_arrays(
      chunk, whole_shape,
      {.ids = options.ids, .border = checked_border(options.border, whole_shape), .nan = options.nan});
  query.sum_dtype = options.dtype.value_or(sum_type(query.dtype));
  if (!is_float(query.sum_dtype) && query.sum_dtype != sum_type(query.dtype)) {
    fail<TypeError>("dtype must be float32, float64 or, for integers, {}, but is {}",
                    query.dtype == DType::uint64 ? "uint64" : "int64", name_of(query.sum_dtype));
  }
  return query;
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
  require(a.sum_dtype == b.sum_dtype, "dtype");
}

}  // namespace voxpace::labels_detail
