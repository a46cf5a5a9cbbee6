#pragma once

#include <vector>

#include "core/shape.hpp"
#include "support/arrays.hpp"

namespace voxpace::test {

/// A dense host array of any type from numbers that it can hold.
template <class T>
Array converted(DType dtype, const std::vector<T>& numbers, const Dims& shape) {
  Array array(dtype, shape);
  visit_dtype(dtype, [&]<class Stored>(Stored) {
    for (i64 i = 0; i < array.size(); ++i) array.data<Stored>()[i] = static_cast<Stored>(numbers[i]);
  });
  return array;
}

/// Labels with up to `most` ids from the whole range of the type, in boxes or runs, and with some noise.
inline Array random_labels(Random& random, DType dtype, const Dims& shape, i64 most) {
  std::vector<i64> ids(static_cast<std::size_t>(random.between(1, most)));
  const int dropped_bits = is_float(dtype) ? 44 : random.pick({0, 24, 56});
  for (i64& id : ids) {
    id = random.chance(0.2) ? random.between(-1, 1) : static_cast<i64>(random.bits()) >> dropped_bits;
    if (dtype == DType::boolean) id &= 1;
  }
  const i64 side = random.pick({2, 7, 40, 3000});
  const double noise = random.pick({0.0, 0.0, 0.02, 1.0});
  std::vector<i64> labels(static_cast<std::size_t>(element_count(shape)));
  for (std::size_t index = 0; index < labels.size(); ++index) {
    u64 box = 0;
    auto rest = static_cast<i64>(index);
    for (int axis = shape.size() - 1; axis >= 0; rest /= shape[axis--])
      box = box * 8191 + static_cast<u64>(rest % shape[axis] / side);
    labels[index] = ids[(random.chance(noise) ? random.bits() : box) % ids.size()];
  }
  return converted(dtype, labels, shape);
}

}  // namespace voxpace::test
