#include "core/axes.hpp"

#include <algorithm>
#include <cstdlib>

namespace voxpace {
namespace {

bool step_as_one(const Axis& slower, const Axis& faster) {
  return std::equal(slower.stride.begin(), slower.stride.end(), faster.stride.begin(),
                    [&](i64 slow, i64 fast) { return slow == fast * faster.extent; });
}

}  // namespace

Axes::Axes(const Dims& shape, std::initializer_list<Dims> strides) {
  for (int index = 0; index < shape.size(); ++index) {
    Axis axis{.extent = shape[index]};
    std::size_t operand = 0;
    for (const Dims& steps : strides) axis.stride.at(operand++) = steps[index];
    push_back(axis);
  }
}

Axis Axes::take(int index) {
  const Axis taken = (*this)[index];
  std::copy(begin() + index + 1, end(), begin() + index);
  --size_;
  return taken;
}

i64 Axes::count() const {
  i64 product = 1;
  for (const Axis& axis : *this) product *= axis.extent;
  return product;
}

Offsets Axes::offsets(i64 index) const {
  Offsets sum{};
  for (int i = size_ - 1; i >= 0; --i) {
    const Axis& axis = (*this)[i];
    const i64 slower = i == 0 ? 0 : index / axis.extent;
    const i64 coordinate = index - slower * axis.extent;
    for (std::size_t operand = 0; operand < sum.size(); ++operand) {
      sum[operand] += coordinate * axis.stride[operand];
    }
    index = slower;
  }
  return sum;
}

Axes Axes::in_memory_order(std::size_t operand) const {
  const auto slower = [operand](const Axis& a, const Axis& b) {
    return std::abs(a.stride[operand]) > std::abs(b.stride[operand]);
  };
  // An insertion sort: stable, and unlike std::stable_sort it does not allocate.
  Axes sorted = *this;
  for (Axis& axis : sorted) {
    std::rotate(std::upper_bound(sorted.begin(), &axis, axis, slower), &axis, &axis + 1);
  }
  return sorted;
}

Axes Axes::collapsed() const {
  Axes fewer;
  for (const Axis& axis : *this) {
    if (axis.extent == 1) continue;
    if (fewer.size() > 0 && step_as_one(fewer[fewer.size() - 1], axis)) {
      fewer.push_back({fewer.take_fastest().extent * axis.extent, axis.stride});
    } else {
      fewer.push_back(axis);
    }
  }
  return fewer;
}

AxisTable Axes::table() const {
  AxisTable table{};
  table.rank = size_;
  for (int i = 0; i < size_; ++i) {
    const Axis& axis = (*this)[size_ - 1 - i];
    table.extent[i] = axis.extent;
    std::copy(axis.stride.begin(), axis.stride.end(), table.stride[i]);
  }
  return table;
}

}  // namespace voxpace
