#pragma once

#include <optional>
#include <span>

#include "primitives/sort_key.hpp"
#include "runtime/job.hpp"
#include "voxpace/peaks.hpp"

namespace voxpace::peaks_detail {

#include "ops/segment/peaks/search.h"

/// The functions of contest.h, for keys of one width.
template <class Key>
struct Contest {
  using Index = i64;
#define FUNCTION static
#include "ops/segment/peaks/contest.h"
#undef FUNCTION
};

/// Checked options.
struct PeakPlan {
  /// For each axis of the array: the radius in samples, and whether the axis belongs to an image.
  Dims radius;
  Dims is_image_axis;
  PeakKeys keys{};
  /// Whether peaks must be above the least sample of their image, which is its floor.
  bool has_floors = false;
  /// False if no value of the type is above the threshold.
  bool may_have_peaks = true;
};

/// Throws ValueError for options that make no sense for such an array.
PeakPlan make_plan(DType dtype, const Dims& shape, const PeakOptions& options);

/// The arrays of a search on a job's device. They are not empty.
struct SearchedArray {
  /// `inputs` are the values, and the mask if there is one. They are copied only if they must be.
  SearchedArray(Job& job, const PeakPlan& plan, std::span<const View> inputs);

  View values;
  /// Of a one-byte type. Empty if there is none.
  View mask;
  /// Its first `rank` axes are those longer than 1, and at least one.
  Search search{};
  int rank = 0;
  /// The number of images that have a floor: all or none.
  i64 floor_count = 0;

  std::span<const SearchAxis> axes() const { return {search.axis, static_cast<std::size_t>(rank)}; }
};

/// The length of the cells along an axis. They are as even as can be.
inline i64 cell_length(const SearchAxis& axis) {
  return ceil_div(axis.extent, ceil_div(axis.extent, axis.radius + 1));
}

}  // namespace voxpace::peaks_detail
