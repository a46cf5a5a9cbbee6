#include "ops/measure/labels/gpu/tiles.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <limits>
#include <utility>

namespace voxpace::labels_detail {
namespace {

// Tiles are as long as they can be while there are still enough of them to fill a large GPU. Those of slower
// work are shorter, so that the last ones do not keep it waiting.
constexpr i64 most_subtiles_per_tile = 16;
constexpr i64 wanted_tiles = 2048;
constexpr i64 longest_tile_with_products = 2048;
// Lanes read this many neighbours in memory, if there are so many.
constexpr i32 ample_x_bits = 4;
constexpr i64 usual_label_size = 16;
// Noise costs several atomics for each pixel.
constexpr double worst_case_cost = 40;

/// Indices into the layout's axes: the fastest, then the two that best fill a subtile, then the rest.
Dims tile_axes_first(const Axes& pixels) {
  const auto fill = [&](i64 axis) { return std::min<i64>(pixels[static_cast<int>(axis)].extent, ITEMS); };
  Dims order;
  for (int axis = pixels.size() - 1; axis >= 0; --axis) order.push_back(axis);
  if (order.size() >= TILE_AXES)
    std::ranges::sort(order.begin() + 1, order.end(), std::greater(),
                      [&](i64 axis) { return std::pair(fill(axis), axis); });
  return order;
}

struct Subtile {
  i32 x_bits;
  int walked_axis;

  /// It spans 2^bits pixels.
  i32 bits(int axis) const {
    return std::array{x_bits, LANE_BITS - x_bits, 0}.at(axis) + (axis == walked_axis ? ITEM_BITS : 0);
  }
};

/// The one whose copies would meet the fewest labels in all: as near a cube as the array allows.
Subtile best_subtile(const AxisTable& pixels) {
  const i32 least_x_bits =
      std::min(static_cast<i32>(std::bit_width(static_cast<u64>(pixels.extent[0] - 1))), ample_x_bits);
  Subtile best{};
  double least_cost = std::numeric_limits<double>::infinity();
  for (i32 x_bits = LANE_BITS; x_bits >= least_x_bits; --x_bits) {
    for (int walked_axis = TILE_AXES - 1; walked_axis >= 0; --walked_axis) {
      const Subtile subtile{x_bits, walked_axis};
      double cost = 1;
      for (int axis = 0; axis < TILE_AXES; ++axis) {
        const i64 side = i64{1} << subtile.bits(axis);
        cost *= static_cast<double>(ceil_div(pixels.extent[axis], side) *
                                    (usual_label_size + std::min(side, pixels.extent[axis]) - 1));
      }
      if (cost < least_cost) best = subtile;
      least_cost = std::min(cost, least_cost);
    }
  }
  return best;
}

}  // namespace

Tiling::Tiling(const Layout& layout, TileUse use) {
  const Dims order = tile_axes_first(layout.pixels);
  Axes axes;
  for (int padding = order.size(); padding < TILE_AXES; ++padding) axes.push_back({});
  for (int i = order.size() - 1; i >= 0; --i) axes.push_back(layout.pixels[static_cast<int>(order[i])]);
  geometry = {.pixels = axes.table(), .planes = layout.planes, .plane_stride = layout.plane_stride};
  for (int i = 0; i < order.size(); ++i)
    geometry.label_axes |= static_cast<u32>(layout.axis_order[static_cast<int>(order[i])]) << 4 * i;

  const Subtile subtile = best_subtile(geometry.pixels);
  const int walked = subtile.walked_axis;
  geometry.x_bits = subtile.x_bits;
  geometry.step_bits = subtile.bits(walked) - ITEM_BITS;
  geometry.item_step[walked] = 1 << geometry.step_bits;
  for (const Operand operand : {of_keys, of_values, of_position})
    geometry.item_stride[operand] = geometry.item_step[walked] * geometry.pixels.stride[walked][operand];

  const i64 all_subtiles = layout.keys.size() * layout.planes >> (LANE_BITS + ITEM_BITS);
  const i64 slowness_of_values = size_of(layout.values.dtype()) >= 4 ? 2 : 1;
  const i64 slowness = use == TileUse::look_up ? 4 : slowness_of_values;
  const i64 most_subtiles = most_subtiles_per_tile / slowness;
  const i64 extent = geometry.pixels.extent[walked];
  const i64 length = use == TileUse::products ? std::min(extent, longest_tile_with_products) : extent;
  const u64 subtiles = std::bit_floor(static_cast<u64>(std::clamp<i64>(
      all_subtiles / wanted_tiles, 1, std::min(most_subtiles, ceil_div(length, 1 << subtile.bits(walked))))));
  geometry.items = static_cast<i32>(subtiles * ITEMS);
  for (int axis = 0; axis < TILE_AXES; ++axis)
    geometry.tile_bits[axis] = subtile.bits(axis) + (axis == walked ? std::countr_zero(subtiles) : 0);
}

gpu::Pass Tiling::pass(double share) const {
  i64 tiles = geometry.planes;
  for (int axis = 0; axis < geometry.pixels.rank; ++axis)
    tiles *= ceil_div(geometry.pixels.extent[axis], axis < TILE_AXES ? 1 << geometry.tile_bits[axis] : 1);
  return {.tiles = tiles,
          .tile_cost = static_cast<double>(geometry.items),
          .cost_spread = worst_case_cost,
          .order = gpu::Order::shuffled_if_cut,
          .share = share};
}

}  // namespace voxpace::labels_detail
