#pragma once

#include "voxpace/array.hpp"
#include "voxpace/context.hpp"

namespace voxpace {

struct MinMaxOptions {
  /// The axes to reduce; by default all.
  AxisChoice axes = {};
  /// With `propagate`, one NaN makes both extremes NaN. With `omit`, NaN is left out, and the extremes
  /// are NaN only if nothing else is there.
  NanPolicy nan = NanPolicy::propagate;
  /// Whether to find argmin and argmax too.
  bool positions = false;
};

/// Arrays shaped like the input without its reduced axes.
template <class ArrayType>
struct BasicExtremes {
  ArrayType min;
  ArrayType max;
  /// int64 flat C-order indices over the reduced axes: the first on a tie, and -1 where `omit` left nothing.
  /// Empty unless positions were asked for.
  ArrayType argmin = {};
  ArrayType argmax = {};
};
/// What minmax() returns.
using Extremes = BasicExtremes<Array>;
/// The caller's memory for minmax() to write into.
using ExtremesView = BasicExtremes<View>;

/// The least and greatest element along some axes, from one read. The results are where the input is.
/// Throws ValueError if a reduced axis is empty.
Extremes minmax(const Context& context, const View& input, const MinMaxOptions& options = {});

/// The same, written into the caller's views.
void minmax(const Context& context, const View& input, const ExtremesView& out, const MinMaxOptions& options);

/// The extremes of a chunk that starts at `origin` in an array of `whole_shape`, with that array's positions.
Extremes minmax_partial(const Context& context, const View& chunk, const Dims& origin,
                        const Dims& whole_shape, const MinMaxOptions& options = {});

/// Joins, in either order, the extremes of two chunks that differ only along the reduced axes.
/// The merge of all chunks is the finished result.
Extremes minmax_merge(const Context& context, const Extremes& a, const Extremes& b,
                      NanPolicy nan = NanPolicy::propagate);

}  // namespace voxpace
