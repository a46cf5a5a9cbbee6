#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "ops/measure/labels/statistics/statistics.hpp"
#include "voxpace/label_stats.hpp"
#include "voxpace/label_sums.hpp"

namespace voxpace::labels_detail {

/// The arrays of a call: a whole image, or a caller's chunk of one.
struct Chunk {
  /// The ids, or the rows of prepared labels. Any halo lies just outside this view.
  View labels;
  const Labels* prepared = nullptr;
  /// With the planes' axes first.
  std::optional<View> values = {};
  /// Where the labels start in the whole image.
  Dims origin = Dims::filled(labels.rank(), 0);

  /// The values, if any, and then the labels. The first decides the device, and where results go.
  std::vector<View> arrays() const { return values ? std::vector{*values, labels} : std::vector{labels}; }
  /// Whether the labels are prepared, and are all of those, so that every row is present.
  bool has_all_rows() const { return prepared != nullptr && prepared->rows().size() == labels.size(); }
};

/// Throws ValueError if the shapes disagree.
Chunk chunk_of(const LabelsRef& labels, const std::optional<View>& values, std::optional<i64> channel_axis,
               Halo halo = Halo::none);

constexpr bool needs_values(Statistic statistic) { return statistic >= Statistic::valid; }
constexpr bool can_be_merged(Statistic statistic) {
  return statistic != Statistic::median && statistic != Statistic::quantiles;
}
bool suits_rank(Statistic statistic, int rank);

/// What a call of label_stats or label_sums asks, and of what image. Only answers to one query can be merged.
struct Query {
  /// Every column of the table, in order. None for label_sums.
  std::vector<Statistic> columns = {};
  std::optional<std::vector<i64>> ids = {};
  std::optional<i64> background = {};
  /// One for each axis, for label_stats.
  std::vector<double> spacing = {};
  std::vector<double> quantiles = {};
  i64 border = 0;
  NanPolicy nan = NanPolicy::propagate;

  /// Of the whole image's labels.
  Dims shape = {};
  /// It may be so many images of a batch, stacked along the first axis, of which no two share an id. Each
  /// row of the table then has the coordinates within its own image.
  i64 stacked_images = 1;
  DType id_type = DType::int64;
  /// Of the values, if a column needs them.
  Dims leading_shape = {};
  DType dtype = DType::uint8;
  /// Of the result of label_sums.
  DType sum_dtype = DType::int64;

  bool is_of_sums() const { return columns.empty(); }
  std::string_view operation() const { return is_of_sums() ? "label_sums" : "label_stats"; }
  bool has_any(std::initializer_list<Statistic> some) const;
  /// Whether there are values, and something is asked of them.
  bool reads_values() const;
  /// The quantiles, and then a half for the median.
  std::vector<double> fractions() const;
  ColumnMask mask() const;
  /// As in a Layout, there is one even without values.
  i64 planes() const;
  /// The rows, and then the leading axes of the values.
  Dims shape_of_cells(i64 rows) const;
};

// These check every argument.
Query query_of(const Chunk& chunk, const Dims& whole_shape, const LabelStatsOptions& options);
Query query_of(const Chunk& chunk, const Dims& whole_shape, const LabelSumsOptions& options);

/// Throws ValueError, naming what differs, unless they are equal.
void check_mergeable(const Query& a, const Query& b);

}  // namespace voxpace::labels_detail
