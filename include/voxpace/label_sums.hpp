#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "voxpace/labels.hpp"

namespace voxpace {

struct LabelSumsOptions {
  /// Pixels to leave out at both ends of each axis of the labels. A label that has no others keeps its row.
  std::int64_t border = 0;
  /// The rows wanted, in order; by default every id present, ascending. For uint64 labels, cast the ids.
  std::optional<std::vector<std::int64_t>> ids = {};
  NanPolicy nan = NanPolicy::propagate;
};

/// Both are where the values were.
struct LabelSums {
  Array ids;
  /// sums[row, ...]: float64 for floats, uint64 for uint64, and int64 for other integers.
  Array sums;
};

/// Adds up `values[..., *labels.shape]` over each label's pixels, keeping the leading axes.
/// Throws ValueError if the shapes disagree, the border leaves no pixel, or an integer sum overflows.
LabelSums label_sums(const Context& context, const View& values, const LabelsRef& labels,
                     const LabelSumsOptions& options = {});

/// The same, written into the caller's view. It has a row for each of `options.ids` if those are given, and
/// otherwise for each id present.
void label_sums(const Context& context, const View& values, const LabelsRef& labels, const View& out,
                const LabelSumsOptions& options);

}  // namespace voxpace
