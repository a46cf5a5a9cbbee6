#pragma once

#include <array>
#include <initializer_list>

#include "core/numbers.hpp"
#include "voxpace/array.hpp"

namespace voxpace {

#include "core/axis_table.h"

/// One number for each operand of a loop.
using Offsets = std::array<i64, AXIS_TABLE_OPERANDS>;

struct Axis {
  i64 extent = 1;
  Offsets stride{};
};

/// A loop nest over up to three operands at once, slowest axis first. Strides are in any unit.
/// This is how operations reduce arrays of any rank and layout to the few cases that kernels know.
class Axes {
 public:
  Axes() = default;
  Axes(const Dims& shape, std::initializer_list<Dims> strides);

  int size() const { return size_; }
  Axis& operator[](int index) { return axes_[static_cast<std::size_t>(index)]; }
  const Axis& operator[](int index) const { return axes_[static_cast<std::size_t>(index)]; }
  Axis* begin() { return axes_.data(); }
  Axis* end() { return begin() + size_; }
  const Axis* begin() const { return axes_.data(); }
  const Axis* end() const { return begin() + size_; }

  void push_back(const Axis& axis) { axes_.at(static_cast<std::size_t>(size_++)) = axis; }
  /// Removes an axis and returns it.
  Axis take(int index);
  /// Removes the fastest axis and returns it; one of extent 1 if there is none.
  Axis take_fastest() { return size_ == 0 ? Axis{} : take(size_ - 1); }

  /// The product of the extents.
  i64 count() const;
  /// Each operand's offset at a flat C-order index.
  Offsets offsets(i64 index) const;

  /// Sorted so that one operand's strides fall in magnitude.
  Axes in_memory_order(std::size_t operand = 0) const;
  /// The same walk in fewer axes: those of extent 1 go, and neighbours that step as one are joined.
  Axes collapsed() const;

  /// The form that kernels take; see axis_offsets in the prelude.
  AxisTable table() const;

 private:
  std::array<Axis, AXIS_TABLE_RANK> axes_{};
  int size_ = 0;
};

}  // namespace voxpace
