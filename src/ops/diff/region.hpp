#pragma once

#include "core/numbers.hpp"
#include "voxpace/changes.hpp"

namespace voxpace::diff_detail {

/// The voxels that a comparison visits, and in which order.
struct Region {
  /// Of the whole array.
  Dims shape;
  /// Inside the shape.
  Box box;
  /// The axes from slowest to fastest.
  Dims order;

  i64 voxels() const;
  /// Those of the box, in this order.
  Dims extents() const;
  /// The box of an array, with its axes in this order.
  View of(const View& array) const;
  /// The flat C-order index of the first voxel, and its step along each axis in this order.
  i64 first_index() const;
  Dims index_strides() const;
};

/// The smallest box that holds both.
Box bounding_box(Box first, const Box& second);

Dims c_order(int rank);

/// The transposition that undoes another.
Dims inverse(const Dims& order);

/// The order in which two arrays are read fastest.
Dims walk_order(const View& before, const View& after);

/// Throws TypeError or ValueError unless the arrays are alike and the box suits them.
Region checked_region(const View& before, const View& after, const std::optional<Box>& box);

}  // namespace voxpace::diff_detail
