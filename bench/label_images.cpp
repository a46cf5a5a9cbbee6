#include "bench/label_images.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "bench/data.hpp"
#include "core/shape.hpp"

namespace voxpace::bench {
namespace {

// Both are in cells.
constexpr double amplitude = 0.125;
constexpr double wavelength = 1.7;

}  // namespace

Array wavy_labels(const Dims& shape, const Dims& cells) {
  // Each coordinate, in cells, is pushed aside by a wave along the next axis.
  const int rank = shape.size();
  std::vector<std::vector<double>> places(static_cast<std::size_t>(rank));
  std::vector<std::vector<double>> pushes(places.size());
  for (int axis = 0; axis < rank; ++axis) {
    for (i64 i = 0; i < shape[axis]; ++i) {
      const double place = static_cast<double>(i * cells[axis]) / static_cast<double>(shape[axis]);
      places[axis].push_back(place);
      pushes[axis].push_back(amplitude * std::sin(2 * std::numbers::pi * place / wavelength));
    }
  }

  Array labels(DType::int32, shape);
  for_ranges(labels.size(), [&](i64 begin, i64 end) {
    Dims at = shape;
    for (int axis = 0; axis < rank; ++axis) at[axis] = begin / dense_strides(shape)[axis] % shape[axis];
    for (i64 index = begin; index < end; ++index) {
      i64 label = 0;
      for (int axis = 0; axis < rank; ++axis) {
        const int next = axis + 1 == rank ? 0 : axis + 1;
        const auto cell = static_cast<i64>(places[axis][at[axis]] + pushes[next][at[next]]);
        label = label * cells[axis] + std::min(cell, cells[axis] - 1);
      }
      labels.data<i32>()[index] = static_cast<i32>(label);
      for (int axis = rank - 1; axis >= 0 && ++at[axis] == shape[axis]; --axis) at[axis] = 0;
    }
  });
  return labels;
}

Array ragged_labels(const Dims& shape, i64 side, i64 fraying) {
  Array labels(DType::int32, shape);
  for_ranges(labels.size(), [&](i64 begin, i64 end) {
    for (i64 index = begin; index < end; ++index) {
      const auto square = [&](int axis, i64 at) {
        const u64 stray = random_bits(static_cast<u64>(index), 70 + axis) % static_cast<u64>(2 * fraying + 1);
        return std::clamp<i64>(at + static_cast<i64>(stray) - fraying, 0, shape[axis] - 1) / side;
      };
      labels.data<i32>()[index] = static_cast<i32>(square(0, index / shape[1]) * ceil_div(shape[1], side) +
                                                   square(1, index % shape[1]));
    }
  });
  return labels;
}

Array noisy_labels(const Dims& shape, i64 count) {
  constexpr u64 seed = 77;  // apart from those of the values
  Array labels(DType::int32, shape);
  for_ranges(labels.size(), [&](i64 begin, i64 end) {
    for (i64 index = begin; index < end; ++index) {
      labels.data<i32>()[index] =
          static_cast<i32>(random_bits(static_cast<u64>(index), seed) % static_cast<u64>(count));
    }
  });
  return labels;
}

}  // namespace voxpace::bench
