#pragma once

// Streams a filter that works along one axis after another. Where its halos are long, a few passes over whole
// lines move less than one pass with halos, and cost the same for any reach.

#include "exec/filter.hpp"

namespace voxpace::exec {

struct AxisByAxis {
  /// In the order in which they are filtered.
  Dims axes;
  /// The type of the values between two axes.
  DType working;
  /// The filter of one input along the axes from `first` up to `end`. Its `stream`, if it has one, is used
  /// only for a single axis whose lines are too long for a slab.
  std::function<Filter(int first, int end, DType result)> filter_for;
};

/// Between passes the values wait in `box.out` if they can, and otherwise in a copy on the host.
void stream_separable(Job& job, const AxisByAxis& separable, const FilterBox& box, double share = 1);

/// Whether a slab can hold whole lines along all of `axes`.
bool whole_lines_fit(Job& job, const Dims& shape, const Dims& axes, DType working);

/// stream_filter, without cutting along `axes`.
void stream_whole_lines(Job& job, Filter filter, const Dims& axes, const FilterBox& box, double share = 1);

/// Whether one pass with halos would move less than several without.
bool has_cheap_halos(Job& job, const Filter& filter, const View& input, DType working);

}  // namespace voxpace::exec
