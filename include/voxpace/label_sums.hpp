#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "voxpace/labels.hpp"

namespace voxpace {

struct LabelSumsOptions {
  /// Pixels to leave out at both ends of each axis of the labels. A label that has no others keeps its row.
  std::int64_t border = 0;
  /// The rows wanted, in order; by default every id present, ascending. For uint64 labels, cast the ids.
  std::optional<std::vector<std::int64_t>> ids = {};
  /// With `omit`, NaN counts as 0.
  NanPolicy nan = NanPolicy::propagate;
  /// float32 or float64, to have the finished sums rounded to that. An `out` of either type implies it.
  std::optional<DType> dtype = {};
  /// The axis of the values that holds channels, such as -1 for an RGB picture.
  std::optional<std::int64_t> channel_axis = {};
};

/// The id of each row, and its sums. Both are where the values were.
struct LabelSums {
  Array ids;
  /// sums[row, ...]: by default float64 for floats, uint64 for uint64, and int64 for other integers.
  Array sums;
};

/// Adds up `values[..., *labels.shape]` over each label's pixels, keeping the leading axes.
/// Throws ValueError if the shapes disagree, the border leaves no pixel, or an integer sum overflows.
LabelSums label_sums(const Context& context, const View& values, const LabelsRef& labels,
                     const LabelSumsOptions& options = {});

/// The same, with the sums written into `out`. It has a row for each of `options.ids` if those are given, and
/// otherwise for each id present.
LabelSums label_sums(const Context& context, const View& values, const LabelsRef& labels, const View& out,
                     const LabelSumsOptions& options);

/// The sums of some chunks of an image, in host memory.
struct LabelSubtotals {
  struct State;
  std::shared_ptr<const State> state;

  std::int64_t nbytes() const;
  /// For another process with the same release. from_bytes throws FileError if the bytes are damaged.
  std::vector<std::byte> to_bytes() const;
  static LabelSubtotals from_bytes(std::span<const std::byte> bytes);
};

/// Adds up a chunk whose labels start at `origin` in an image of `whole_shape`. The border is that of
/// the whole image.
LabelSubtotals label_sums_partial(const Context& context, const View& values, const LabelsRef& labels,
                                  const Dims& origin, const Dims& whole_shape,
                                  const LabelSumsOptions& options = {});

/// Joins, in any order, the subtotals of chunks that do not overlap and had the same options.
LabelSubtotals label_sums_merge(const LabelSubtotals& a, const LabelSubtotals& b);
LabelSubtotals label_sums_merge(const std::vector<LabelSubtotals>& parts);

/// The sums of all the chunks that were merged, in host memory. Throws ValueError if an integer sum
/// overflows.
LabelSums label_sums_finish(const LabelSubtotals& subtotals);

}  // namespace voxpace
