#pragma once

#include <cstdint>
#include <optional>

#include "voxpace/array.hpp"
#include "voxpace/context.hpp"

namespace voxpace {

struct FilterLabelsOptions {
  /// The fewest samples that an object may have.
  std::optional<std::int64_t> min_size = {};
  /// The most samples that an object may have.
  std::optional<std::int64_t> max_size = {};
  /// Whether to remove the objects that touch the border of their image.
  bool clear_border = false;
  /// Whether to number the ids that are left from 1, in their order.
  bool relabel = true;
  /// The axes of one image. The others are a batch, in each image of which an id is judged on its own.
  AxisChoice axes = {};
};

struct FilteredLabels {
  /// Of the input's type, and where the input is.
  Array labels;
  /// How many different ids are left.
  std::int64_t count = 0;
};

/// Sets the objects that fail a test to 0. An object is all the samples of an image that share an id other
/// than 0. Ids are any integers, booleans, or floats that hold whole numbers.
///
/// Throws ValueError for any other float, and if the type cannot hold the new ids.
FilteredLabels filter_labels(const Context& context, const View& labels,
                             const FilterLabelsOptions& options = {});

/// The same, written into `out`, which may be the labels or overlap them. It returns the count.
std::int64_t filter_labels(const Context& context, const View& labels, const View& out,
                           const FilterLabelsOptions& options);

}  // namespace voxpace
