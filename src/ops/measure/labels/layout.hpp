#pragma once

#include <optional>

#include "core/axes.hpp"
#include "exec/slabs.hpp"
#include "ops/measure/labels/ids/prepared_labels.hpp"

namespace voxpace::labels_detail {

/// The operands of Layout::pixels.
enum Operand : u8 { of_keys, of_values, of_position };

/// Labels and values on a job's device, in the order in which they are best read.
struct Layout {
  /// The job holds the values, if any. Only the `counted` section of the pixels is kept.
  Layout(Job& job, const PreparedLabels& prepared, const std::optional<View>& given_values,
         const Section& counted);

  /// Some of the planes.
  Layout with_planes(i64 first, i64 count) const;
  /// A dense array of shape (rows, planes) as the caller sees it, with the values' leading axes.
  Array with_leading_axes(const Array& array) const;

  const PreparedLabels& labels;
  View keys;
  /// Empty if there are none.
  View values;
  /// Slowest in memory first. Strides count elements, and a position is a flat C-order index.
  Axes pixels;
  /// The axis of the labels that each of those is.
  Dims axis_order;
  /// In the order of memory. There is one even without values.
  i64 planes = 1;
  i64 plane_stride = 0;
  Dims leading_shape;
  /// How far a step along each leading axis moves in the order of the planes.
  Dims leading_steps;

  bool has_values() const { return values.size() > 0; }
  /// The ids must be known.
  i64 cells() const { return labels.count() * planes; }
  /// From a plane's number in C order to its number here.
  Axes plane_order() const { return {leading_shape, {leading_steps}}; }
  /// Whether a pixel's planes are closer together than a plane's pixels.
  bool is_interleaved() const;
  /// The part of a pass's work that is finding the ids, where this takes a read of its own.
  double share_of_ids() const { return labels.has_ids() ? 0 : 1 / (1 + 3 * static_cast<double>(planes)); }
  /// The pixels in as few axes as keys and values allow.
  Axes pixels_without_positions() const;
  /// Defines the types of keys and values for a kernel, as id_table.cl and values.cl need them.
  gpu::Kernel with_types(const gpu::Kernel& kernel) const;
};

}  // namespace voxpace::labels_detail
