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
  LabelsRef labels;
  std::optional<View> values;
  /// Where the labels start in the whole image.
  Dims origin = Dims::filled(labels.shape().size(), 0);

  /// The values, if any, and then the labels. The first decides the device, and where results go.
  std::vector<View> arrays() const {
    return values ? std::vector{*values, labels.pixels()} : std::vector{labels.pixels()};
  }
};

/// What a call of label_stats or label_sums asks, and of what image. Only answers to one query can be merged.
struct Query {
  /// Every column of the table, in order. None for label_sums.
  std::vector<Statistic> columns = {};
  std::optional<std::vector<i64>> ids = {};
  std::optional<i64> background = {};
  /// One for each axis, for label_stats.
  std::vector<double> spacing = {};
  i64 border = 0;
  NanPolicy nan = NanPolicy::propagate;

  /// Of the whole image's labels.
  Dims shape = {};
  DType id_type = DType::int64;
  /// Of the values, if a column needs them.
  Dims leading_shape = {};
  DType dtype = DType::uint8;

  bool is_of_sums() const { return columns.empty(); }
  std::string_view operation() const { return is_of_sums() ? "label_sums" : "label_stats"; }
  bool has_any(std::initializer_list<Statistic> some) const;
  /// Whether there are values, and something is asked of them.
  bool reads_values() const;
  bool has_medians() const { return has_any({Statistic::median}) && reads_values(); }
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
