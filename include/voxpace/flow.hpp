#pragma once

/// @file
/// Motion between two frames, per segment of the first. The frames are [y, x] or [y, x, channel], of one
/// shape and element type. The labels are [y, x], and every id among them, 0 included, is a segment.

#include <cstdint>
#include <optional>

#include "voxpace/array.hpp"
#include "voxpace/context.hpp"
#include "voxpace/labels.hpp"

namespace voxpace {

struct SegmentCostsOptions {
  /// Displacements run from -radius to radius along both axes.
  std::int64_t radius = 7;
  /// Pixels of `a` this close to an edge are left out.
  std::int64_t border = 0;
};

struct SegmentCosts {
  /// The segments' ids, ascending.
  Array ids;
  /// [segment, dy + radius, dx + radius]: exact int64 for integer frames, and otherwise float64.
  Array costs;
};

/// Adds |a[y, x] - b[y + dy, x + dx]| over each segment's pixels and channels, with coordinates clamped to
/// the frame. The results are where `a` is. Throws ValueError if the costs would not fit in memory or in
/// int64.
SegmentCosts segment_costs(const Context& context, const View& a, const View& b, const LabelsRef& labels,
                           const SegmentCostsOptions& options = {});

/// The same, written into the caller's view, with a row for each of `Labels::ids`.
void segment_costs(const Context& context, const View& a, const View& b, const LabelsRef& labels,
                   const View& out, const SegmentCostsOptions& options);

struct SegmentFlowOptions {
  /// The most motion to look for along either axis. By default the range is found, coarse to fine.
  std::optional<std::int64_t> radius = {};
  /// Pixels of `a` this close to an edge are no evidence of motion.
  std::int64_t border = 0;
  /// The side of the square cells that stand in for segments where there are no labels.
  std::int64_t cell = 8;
};

/// Vectors are float32 (u, v) = (dx, dy): a[y, x] is found at b[y + v, x + u].
struct SegmentFlow {
  /// The segments' ids, ascending.
  Array ids;
  /// [segment, 2].
  Array vectors;
  /// [y, x, 2]: the vector of each pixel's segment.
  Array field;
  /// A boolean per segment: whether its own pixels bear its vector out. Other vectors are guesses that lean
  /// on the neighbours.
  Array reliable;
};

/// Finds one sub-pixel vector per segment, favouring agreement between segments that touch.
/// The results are where `a` is.
SegmentFlow segment_flow(const Context& context, const View& a, const View& b, const LabelsRef& labels,
                         const SegmentFlowOptions& options = {});

/// The same on a grid of cells, whose ids count from 0 in C order.
SegmentFlow segment_flow(const Context& context, const View& a, const View& b,
                         const SegmentFlowOptions& options = {});

}  // namespace voxpace
