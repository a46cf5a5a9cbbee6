#include "ops/segment/watershed/landscape.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "core/shape.hpp"

namespace voxpace::watershed_detail {
namespace {

/// Rows of a tile are this long before it grows along any other axis, so that they fill cache lines.
constexpr int least_row_bits = 5;

/// Doubles the shortest side that has room, again and again.
void grow_tile(Grid& grid, const Dims& axes, int& spare_bits) {
  for (; spare_bits > 0; --spare_bits) {
    const auto length = [&](i64 axis) {
      return axis == 0 && grid.tile_bits[0] < least_row_bits ? -1 : grid.tile_bits[axis];
    };
    i64 chosen = -1;
    for (const i64 axis : axes) {
      const bool has_room = i64{1} << grid.tile_bits[axis] < grid.extent[axis];
      if (has_room && (chosen < 0 || length(axis) < length(chosen))) chosen = axis;
    }
    if (chosen < 0) return;
    ++grid.tile_bits[chosen];
  }
}

/// `axes` are those of the grid along which water flows, in the array's own order.
std::vector<Neighbour> neighbours_of(const Grid& grid, const Dims& axes, i64 connectivity) {
  std::vector<Neighbour> found{{}};
  for (const i64 axis : axes) {
    i32 cells = 1;
    for (int faster = 0; faster < axis; ++faster) cells <<= grid.tile_bits[faster];
    std::vector<Neighbour> longer;
    for (const auto& [sides, step, step_in_tile] : found) {
      const bool may_move = std::popcount(sides) < connectivity;
      if (may_move)
        longer.push_back({sides | LOW_SIDE(axis), step - grid.stride[axis], step_in_tile - cells});
      longer.push_back({sides, step, step_in_tile});
      if (may_move)
        longer.push_back({sides | HIGH_SIDE(axis), step + grid.stride[axis], step_in_tile + cells});
    }
    found = std::move(longer);
  }
  std::erase_if(found, [](const Neighbour& each) { return each.sides == 0; });
  return found;
}

}  // namespace

Encoding encoding_of(DType dtype, bool descending) {
  return {key_rule(dtype), descending ? ~u64{0} >> (64 - 8 * size_of(dtype)) : 0};
}

Tiling::Tiling(const Landscape& landscape, int bits) {
  const Dims& shape = landscape.image.shape();
  Dims in_grid = Dims::filled(shape.size(), -1);
  Dims all_axes;
  Dims image_axes;
  u32 stride = 1;
  for (int i = shape.size() - 1; i >= 0; --i) {
    const auto axis = static_cast<int>(landscape.order[i]);
    if (shape[axis] == 1) continue;
    grid.extent[rank] = static_cast<u32>(shape[axis]);
    grid.stride[rank] = stride;
    stride *= grid.extent[rank];
    all_axes.push_back(rank);
    if (std::ranges::count(landscape.axes, axis) > 0) {
      image_axes.push_back(rank);
      in_grid[axis] = rank;
    }
    ++rank;
  }
  grow_tile(grid, image_axes, bits);
  grow_tile(grid, all_axes, bits);

  for (int axis = 0; axis < rank; ++axis) {
    grid.tiles[axis] = static_cast<u32>(ceil_div(grid.extent[axis], i64{1} << grid.tile_bits[axis]));
    grid.tile_stride[axis] = static_cast<u32>(tiles);
    tiles *= grid.tiles[axis];
  }
  // Two colours make a checkerboard. Where corners touch too, each axis needs two of its own.
  for (const i64 axis : image_axes) {
    if (grid.tiles[axis] == 1) continue;
    grid.colour_flip[axis] = landscape.connectivity == 1 ? 1 : static_cast<u32>(colours);
    colours = 2 * i64{grid.colour_flip[axis]};
  }
  auto* const flowing = std::remove(in_grid.begin(), in_grid.end(), -1);
  neighbours = neighbours_of(grid, Dims(in_grid.begin(), flowing), landscape.connectivity);
}

}  // namespace voxpace::watershed_detail
