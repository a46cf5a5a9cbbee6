#include "cli/inputs/resample.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/fail.hpp"
#include "core/shape.hpp"

namespace voxpace::cli {

io::Image resampled(const io::Image& labels, const io::Image& grid, i64 outside) {
  constexpr int space = 3;
  // A voxel half way between two takes the later, however the headers have rounded.
  constexpr double half = 0.5 + 1e-4;
  const Dims from_axes = labels.space_axes();
  const Dims to_axes = grid.space_axes();
  const io::Affine from = labels.affine.value_or(io::Affine());
  const io::Affine to = grid.affine.value_or(io::Affine());
  const int leading = labels.data.rank() - from_axes.size();
  if (from_axes.size() != space || to_axes.size() != space || !std::isnormal(io::determinant(from)))
    fail("--resample takes two volumes whose affines can be inverted, but their axes are {} and {}",
         labels.axes, grid.axes);

  io::Image result{.axes = labels.axes.substr(0, leading), .affine = grid.affine};
  Dims shape(labels.data.shape().begin(), labels.data.shape().begin() + leading);
  for (int axis = 0; axis < leading; ++axis) result.spacing.push_back(labels.step(axis));
  for (int from_x = space - 1; from_x >= 0; --from_x) {
    const auto axis = static_cast<int>(to_axes[from_x]);
    shape.push_back(grid.data.shape()[axis]);
    result.axes += grid.axes[axis];
    result.spacing.push_back(grid.step(axis));
  }
  result.data = Array(labels.data.dtype(), shape);

  // The labels' indices of the grid's first voxel, and what a step along each of its axes adds.
  const auto indices_of = [&](const Point& voxel) { return voxel_at(from, place_of(to, voxel)); };
  const Point start = indices_of({});
  std::array steps{indices_of({1, 0, 0}), indices_of({0, 1, 0}), indices_of({0, 0, 1})};
  for (Point& step : steps) std::ranges::transform(step, start, step.begin(), std::minus());

  const Array source = Context().to_host(labels.data);
  const Dims extents(source.shape().begin() + leading, source.shape().end());
  const auto nearest = [&](i64 x, i64 y, i64 z) -> std::optional<i64> {
    i64 index = 0;
    for (int from_x = space - 1; from_x >= 0; --from_x) {
      const double at =
          std::floor(start[from_x] + half + static_cast<double>(x) * steps[0][from_x] +
                     static_cast<double>(y) * steps[1][from_x] + static_cast<double>(z) * steps[2][from_x]);
      const i64 extent = extents[space - 1 - from_x];
      if (!(at >= 0 && at < static_cast<double>(extent))) return {};
      index = index * extent + static_cast<i64>(at);
    }
    return index;
  };
  visit_dtype(source.dtype(), [&]<class T>(T) {
    T* next = result.data.data<T>();
    for (const T* frame = source.data<T>(); frame != source.data<T>() + source.size();
         frame += element_count(extents)) {
      for (i64 z = 0; z < shape[leading]; ++z) {
        for (i64 y = 0; y < shape[leading + 1]; ++y) {
          for (i64 x = 0; x < shape[leading + 2]; ++x) {
            const std::optional<i64> index = nearest(x, y, z);
            *next++ = index ? frame[*index] : static_cast<T>(outside);
          }
        }
      }
    }
  });
  return result;
}

}  // namespace voxpace::cli
