#include "ops/segment/peaks/cpu/grid.hpp"

#include <functional>
#include <numeric>

namespace voxpace::peaks_detail {

Tiles::Tiles(const Box& whole, const Point& size, int rank) : whole_(whole), size_(size), rank_(rank) {
  for (int axis = 0; axis < rank; ++axis) {
    counts_[axis] = ceil_div(whole.end[axis] - whole.start[axis], size[axis]);
    count_ *= counts_[axis];
    samples_ *= size[axis];
  }
}

Box Tiles::operator[](i64 index) const {
  Box tile;
  for (int axis = rank_ - 1; axis >= 0; --axis) {
    tile.start[axis] = whole_.start[axis] + index % counts_[axis] * size_[axis];
    tile.end[axis] = std::min(tile.start[axis] + size_[axis], whole_.end[axis]);
    index /= counts_[axis];
  }
  return tile;
}

i64 Tiles::index_of(const Point& at) const {
  i64 index = 0;
  for (int axis = 0; axis < rank_; ++axis)
    index = index * counts_[axis] + (at[axis] - whole_.start[axis]) / size_[axis];
  return index;
}

Grid::Grid(const SearchedArray& array) : rank_(array.rank) {
  // Rows lie along the fastest axis in memory that can fill a vector.
  constexpr i64 shortest_useful_row = 16;
  std::ranges::copy(array.axes(), axes_.begin());
  int row = last();
  while (row >= 0 && axes_[row].extent < shortest_useful_row) --row;
  if (row >= 0) std::swap(axes_[row], axes_[last()]);
  std::ranges::sort(std::span(axes_).first(last()), std::greater(), &SearchAxis::place_stride);
}

Box Grid::whole() const {
  Box box;
  std::ranges::transform(axes_, box.end.begin(), &SearchAxis::extent);
  return box;
}

Point Grid::radius() const {
  Point radius{};
  std::ranges::transform(axes_, radius.begin(), &SearchAxis::radius);
  return radius;
}

Point Grid::cell_size(const Point& radius) const {
  Point size{};
  for (int axis = 0; axis < rank_; ++axis) size[axis] = cell_length({axes_[axis].extent, radius[axis]});
  return size;
}

Point Grid::point_of(i64 place) const {
  Point at{};
  for (int axis = 0; axis < rank_; ++axis) at[axis] = place / axes_[axis].place_stride % axes_[axis].extent;
  return at;
}

Point halved_to_fit(Point size, int rank, i64 most) {
  const std::span sides(size.data(), rank);
  while (std::reduce(sides.begin(), sides.end(), i64{1}, std::multiplies()) > most) {
    i64& longest = *std::ranges::max_element(sides);
    longest = ceil_div(longest, 2);
  }
  return size;
}

}  // namespace voxpace::peaks_detail
