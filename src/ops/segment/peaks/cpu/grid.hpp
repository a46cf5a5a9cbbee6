#pragma once

// Coordinates, cells and windows on the host, whatever the type of the samples.

#include <algorithm>
#include <array>

#include "ops/segment/peaks/plan.hpp"

namespace voxpace::peaks_detail {

/// One number for each axis of a search, in its order.
using Point = std::array<i64, MOST_SEARCH_AXES>;
using Cursor = Contest<u64>::Cursor;

struct Box {
  Point start{};
  Point end{};
};

/// A box as a grid of smaller ones, in C order.
class Tiles {
 public:
  Tiles(const Box& whole, const Point& size, int rank);

  i64 count() const { return count_; }
  /// The samples in a tile that no border cuts.
  i64 samples() const { return samples_; }
  Box operator[](i64 index) const;
  i64 index_of(const Point& at) const;

 private:
  Box whole_;
  Point size_;
  Point counts_{};
  int rank_;
  i64 count_ = 1;
  i64 samples_ = 1;
};

/// The axes of a search, in C order but for the last, along which rows lie.
class Grid {
 public:
  explicit Grid(const SearchedArray& array);

  int rank() const { return rank_; }
  int last() const { return rank_ - 1; }
  const SearchAxis& operator[](int axis) const { return axes_[axis]; }
  Box whole() const;
  Point radius() const;
  /// The size of the cells for a radius.
  Point cell_size(const Point& radius) const;

  Point point_of(i64 place) const;

  Cursor cursor_of(const Point& at) const {
    Cursor cursor{};
    for (int axis = 0; axis < rank_; ++axis) cursor = Contest<u64>::moved(cursor, &axes_[axis], at[axis]);
    return cursor;
  }

  i64 image_of(const Point& at) const {
    i64 image = 0;
    for (int axis = 0; axis < rank_; ++axis) image += at[axis] * axes_[axis].image_stride;
    return image;
  }

  Box window_of(const Point& at, const Point& radius) const {
    Box window;
    for (int axis = 0; axis < rank_; ++axis) {
      window.start[axis] = std::max<i64>(at[axis] - radius[axis], 0);
      window.end[axis] = std::min(at[axis] + radius[axis] + 1, axes_[axis].extent);
    }
    return window;
  }

  /// Moves on to the start of a box's next row in C order, and returns false after the last.
  bool next_row(const Box& box, Point& at) const {
    for (int axis = last() - 1; axis >= 0; --axis) {
      if (++at[axis] < box.end[axis]) return true;
      at[axis] = box.start[axis];
    }
    return false;
  }

 private:
  std::array<SearchAxis, MOST_SEARCH_AXES> axes_{};
  int rank_;
};

/// `size` with its longest sides halved, until a box of it has no more than `most` samples.
Point halved_to_fit(Point size, int rank, i64 most);

}  // namespace voxpace::peaks_detail
