#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/shape.hpp"
#include "kernels/peaks_search.hpp"
#include "ops/segment/peaks/mark.hpp"

namespace voxpace::peaks_detail {
namespace {

#include "ops/segment/peaks/gpu/geometry.h"

constexpr int group_size = 256;

Pieces cut_cells(const SearchedArray& array) {
  // Along the last axis, neighbouring work-items still share cache lines.
  constexpr i64 widest = 8;
  i64 room = 256;
  Pieces pieces{.per_cell = 1, .count = 1};
  for (int axis = array.rank - 1; axis >= 0; --axis) {
    const SearchAxis& along = array.search.axis[axis];
    const i64 length = cell_length(along);
    const i64 per_cell = ceil_div(length, axis == array.rank - 1 ? widest : room);
    pieces.axis[axis] = {ceil_div(along.extent, length), length, per_cell, ceil_div(length, per_cell)};
    room /= pieces.axis[axis].piece_length;
    pieces.per_cell *= per_cell;
    pieces.count *= per_cell * pieces.axis[axis].cells;
  }
  return pieces;
}

Windows cut_windows(const SearchedArray& array, i64 cells) {
  constexpr i64 longest_run = 16;
  // A work-item gets few samples until there are enough tiles to fill a device.
  constexpr i64 enough_items = 512 * KiB;
  constexpr i64 fewest_samples = 64;
  constexpr i64 most_samples = 2 * KiB;
  const auto window_length = [](const SearchAxis& axis) {
    return std::min(2 * axis.radius + 1, axis.extent);
  };

  const auto slower = array.axes().first(array.rank - 1);
  const auto longest = std::ranges::max_element(slower, {}, window_length);
  const bool has_other_axis = longest != slower.end() && longest->radius > 0;
  Windows windows{.runs = 1, .cells = cells, .cell_tiles = ceil_div(cells, group_size)};
  windows.axis = has_other_axis ? static_cast<i32>(longest - slower.begin()) : array.rank - 1;
  windows.along = array.search.axis[windows.axis];
  const i64 length = window_length(windows.along);
  windows.run_length = static_cast<i32>(ceil_div(length, ceil_div(length, longest_run)));
  for (int axis = 0; axis < array.rank; ++axis) {
    windows.runs_along[axis] =
        ceil_div(window_length(array.search.axis[axis]), axis == windows.axis ? windows.run_length : 1);
    windows.runs *= windows.runs_along[axis];
  }
  const i64 samples_per_item =
      std::clamp(cells * windows.runs * windows.run_length / enough_items, fewest_samples, most_samples);
  const i64 most_runs = samples_per_item * group_size / std::min<i64>(cells, group_size) / windows.run_length;
  windows.runs_per_tile = ceil_div(windows.runs, ceil_div(windows.runs, most_runs));
  return windows;
}

class PeakFinder {
 public:
  PeakFinder(Job& job, const SearchedArray& array)
      : job_(job),
        array_(array),
        pieces_(cut_cells(array)),
        cells_(pieces_.count / pieces_.per_cell),
        key_(size_of(array.values.dtype()) == 8 ? DType::uint64 : DType::uint32) {
    // Coordinates pass the end of an axis by up to a window.
    constexpr i64 narrow_limit = i64{1} << 29;
    const i64 reach = std::max({pieces_.count, array.values.size(), byte_span(array.mask).size(),
                                byte_span(array.values).size() / size_of(array.values.dtype())});
    index_ = reach < narrow_limit ? DType::int32 : DType::int64;
  }

  BitMask mark(double share) {
    read_pieces(share * 0.6);
    merge_pieces();
    const Array hidden = check_windows(share * 0.4);
    BitMask marks = no_marks(job_, array_.values.size());
    job_.launch(kernel("peaks_mark"), {.tiles = ceil_div(cells_, group_size), .cost_spread = 4}, places_,
                hidden, marks.words, cells_);
    return marks;
  }

 private:
  gpu::Kernel kernel(const char* name) const {
    const DType bits = visit_size(size_of(array_.values.dtype()), []<class T>(T) { return dtype_of<T>; });
    return {kernels::peaks_search,
            name,
            group_size,
            {{"Bits", bits},
             {"Key", key_},
             {"Index", index_},
             {"Unsigned", index_ == DType::int32 ? DType::uint32 : DType::uint64},
             {"RANK", array_.rank},
             {"HAS_MASK", array_.mask.size() > 0}}};
  }

  void read_pieces(double share) {
    keys_ = job_.allocate(key_, {pieces_.count});
    places_ = job_.allocate(index_, {pieces_.count});
    const bool has_floors = array_.floor_count > 0;
    if (has_floors) {
      floors_ = job_.allocate(key_, {array_.floor_count});
      job_.fill_bytes(floors_, 0xff);
    }
    // Finding a piece costs as much as reading this many samples, and a sample with a sector to itself this
    // many.
    constexpr double overhead = 8;
    constexpr i64 costliest_stride = 8;
    const double samples = static_cast<double>(array_.values.size()) / static_cast<double>(pieces_.count);
    const i64 stride = std::clamp<i64>(std::abs(array_.axes().back().value_stride), 1, costliest_stride);
    const i32 reads = has_floors && key_ == DType::uint64 ? 2 : 1;
    for (i32 word = 0; word < reads; ++word) {
      job_.launch(kernel("peaks_read"),
                  {.tiles = ceil_div(pieces_.count, group_size),
                   .tile_cost = overhead + samples * static_cast<double>(stride),
                   .share = share / reads},
                  array_.values, array_.mask, keys_, places_, floors_, array_.search, pieces_,
                  has_floors ? word : -1);
    }
  }

  void merge_pieces() {
    for (i64 per_cell = pieces_.per_cell; per_cell > 1;) {
      const i64 fewer = ceil_div(per_cell, ENTRIES_PER_MERGE);
      const i64 count = cells_ * fewer;
      const View keys = std::exchange(keys_, job_.allocate(key_, {count}));
      const View places = std::exchange(places_, job_.allocate(index_, {count}));
      job_.launch(
          kernel("peaks_merge"),
          {.tiles = ceil_div(count, group_size), .tile_cost = static_cast<double>(ceil_div(per_cell, fewer))},
          keys, places, keys_, places_, per_cell, fewer, count);
      per_cell = fewer;
    }
  }

  Array check_windows(double share) {
    // A tile with no promising candidate costs as much as this many samples for each work-item.
    constexpr double overhead = 16;
    const Windows windows = cut_windows(array_, cells_);
    const i64 samples = std::min<i64>(cells_, group_size) * windows.runs_per_tile * windows.run_length;
    const double costliest = overhead + static_cast<double>(samples) / group_size;
    Array hidden = job_.allocate_zeros(DType::uint8, {cells_});
    job_.launch(kernel("peaks_check"),
                {.tiles = windows.cell_tiles * ceil_div(windows.runs, windows.runs_per_tile),
                 .tile_cost = costliest,
                 .cost_spread = costliest / overhead,
                 .order = gpu::Order::shuffled_if_cut,
                 .share = share},
                array_.values, array_.mask, keys_, places_, floors_, hidden, array_.search, windows,
                i32{array_.floor_count > 0});
    return hidden;
  }

  Job& job_;
  const SearchedArray& array_;
  Pieces pieces_;
  i64 cells_;
  DType key_;
  DType index_;
  /// The entries of each cell, and the floor of each image.
  View keys_;
  View places_;
  View floors_;
};

}  // namespace

BitMask mark_on_gpu(Job& job, const SearchedArray& array, double share) {
  return PeakFinder(job, array).mark(share);
}

}  // namespace voxpace::peaks_detail
