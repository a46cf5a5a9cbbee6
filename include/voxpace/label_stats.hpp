#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "voxpace/labels.hpp"
#include "voxpace/table.hpp"

namespace voxpace {

/// The columns of label_stats; docs/labels.md defines them.
enum class Statistic : std::uint8_t {
  // Of the labels alone
  label,
  count,
  volume,
  centroid,
  bbox,
  touches_border,
  diameter,
  axis_lengths,
  eccentricity,
  orientation,
  surface,
  // Of the values
  valid,
  sum,
  mean,
  variance,
  standard_deviation,
  min,
  max,
  median,
  quantiles,
  argmin,
  argmax,
  center_of_mass,
};

/// The column's name, which is the enumerator's, or "std" for the standard deviation.
std::string_view name_of(Statistic statistic);

/// The inverse of name_of. Throws ValueError, listing the names, for any other.
Statistic statistic_named(std::string_view name);
/// The same for several names.
std::vector<Statistic> statistics_named(const std::vector<std::string>& names);

struct LabelStatsOptions {
  /// The columns after label and count. By default sum, mean, variance, min and max if there are values, then
  /// centroid and bbox.
  std::optional<std::vector<Statistic>> stats = {};
  /// The rows wanted, in order; by default every id present, ascending. For uint64 labels, cast the ids.
  std::optional<std::vector<std::int64_t>> ids = {};
  /// An id, usually 0, that gets no row unless `ids` lists it. By default 0 has a row too.
  std::optional<std::int64_t> background = {};
  /// A pixel's size along each axis of the labels or each of `axes`, or one size for all. Centres, lengths,
  /// surfaces and volumes are in its unit.
  std::vector<double> spacing = {};
  /// `omit` leaves NaN out of every statistic of the values, and adds the column `valid`.
  NanPolicy nan = NanPolicy::propagate;
  /// Fractions from 0 to 1. If there are any, they add the column `quantiles`.
  std::vector<double> quantiles = {};
  /// The axes of the labels that form one image. If they are listed, each image gets rows of its own, and the
  /// table starts with a column "batch": the image's flat C-order index along the other axes.
  AxisChoice axes = {};
  /// The axis of the values that holds channels, such as -1 for an RGB picture.
  std::optional<std::int64_t> channel_axis = {};
};

/// Statistics of `values[..., *labels.shape]` over each label's pixels. All but the median and the quantiles
/// come from one read of the values. Throws ValueError if the shapes disagree or an integer sum overflows.
Table label_stats(const Context& context, const LabelsRef& labels, const View& values,
                  const LabelStatsOptions& options = {});

/// Statistics of the labels alone.
Table label_stats(const Context& context, const LabelsRef& labels, const LabelStatsOptions& options = {});

/// The statistics of some chunks of an image, in host memory.
struct LabelTallies {
  struct State;
  std::shared_ptr<const State> state;

  std::int64_t nbytes() const;
  /// For another process with the same release. from_bytes throws FileError if the bytes are damaged.
  std::vector<std::byte> to_bytes() const;
  static LabelTallies from_bytes(std::span<const std::byte> bytes);
};

/// What the labels of a chunk have on every side, beyond the chunk itself. Outside the image it may be
/// anything.
enum class Halo : std::uint8_t { none, one_pixel };

/// Tallies a chunk that starts at `origin` in an image of `whole_shape`. The median, quantiles and `axes` are
/// refused, and the surface needs a halo.
LabelTallies label_stats_partial(const Context& context, const LabelsRef& labels,
                                 const std::optional<View>& values, const Dims& origin,
                                 const Dims& whole_shape, const LabelStatsOptions& options = {},
                                 Halo halo = Halo::none);

/// Joins, in any order, the tallies of chunks that do not overlap and had the same options.
LabelTallies label_stats_merge(const LabelTallies& a, const LabelTallies& b);
LabelTallies label_stats_merge(const std::vector<LabelTallies>& parts);

/// The table of all the chunks that were merged.
Table label_stats_finish(const LabelTallies& tallies);

}  // namespace voxpace
