#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <numeric>
#include <optional>
#include <utility>

#include "core/shape.hpp"
#include "kernels/labels_finalize.hpp"
#include "kernels/labels_stats.hpp"
#include "ops/measure/labels/gpu/accumulator.hpp"
#include "ops/measure/labels/passes.hpp"

namespace voxpace::labels_detail {
namespace {

#include "ops/measure/labels/gpu/kernels/stats.h"

constexpr int warp_size = 1 << LANE_BITS;
// Tiles are as long as they can be while there are still enough of them to fill a large GPU.
constexpr i64 most_subtiles_per_tile = 16;
constexpr i64 wanted_tiles = 4096;
// Noise costs several atomics for each pixel.
constexpr double worst_case_cost = 40;

/// Indices into the layout's axes: the fastest, then the two that best fill a subtile, then the rest.
Dims subtile_axes_first(const Axes& pixels) {
  constexpr i64 ample_extent = 16;
  const auto fill = [&](i64 axis) { return std::min(pixels[static_cast<int>(axis)].extent, ample_extent); };
  Dims order;
  for (int axis = pixels.size() - 1; axis >= 0; --axis) order.push_back(axis);
  if (order.size() > SUBTILE_AXES)
    std::ranges::sort(order.begin() + 1, order.end(), std::greater(),
                      [&](i64 axis) { return std::pair(fill(axis), axis); });
  return order;
}

/// As near a cube as the array allows, since that meets the fewest labels, but longer along memory.
std::array<i32, SUBTILE_AXES> subtile_bits(const AxisTable& pixels) {
  std::array<i32, SUBTILE_AXES> bits{};
  const auto priority = [&](std::size_t axis) {
    const bool is_covered = i64{1} << bits[axis] >= pixels.extent[axis];
    return std::pair(!is_covered, (axis == 0 ? 2 : 0) - bits[axis]);
  };
  for (int bit = 0; bit < SUBTILE_BITS; ++bit) {
    std::size_t best = 1;
    for (const std::size_t axis : {2, 0}) best = priority(axis) > priority(best) ? axis : best;
    ++bits[best];
  }
  return bits;
}

StatsGeometry plan_tiles(const Layout& layout) {
  const Dims order = subtile_axes_first(layout.pixels);
  Axes axes;
  for (int padding = order.size(); padding < SUBTILE_AXES; ++padding) axes.push_back({});
  for (int i = order.size() - 1; i >= 0; --i) axes.push_back(layout.pixels[static_cast<int>(order[i])]);
  StatsGeometry geometry{.pixels = axes.table(),
                         .by_position = layout.pixels.in_memory_order(of_position).collapsed().table(),
                         .plane_stride = layout.plane_stride};

  // Share out the bits of a pixel's number among the subtile's axes.
  const std::array bits = subtile_bits(geometry.pixels);
  std::partial_sum(bits.begin(), bits.end(), geometry.first_bit + 1);
  for (int axis = 0; axis < SUBTILE_AXES; ++axis) {
    geometry.tile_bits[axis] = bits[axis];
    for (int bit = std::max<int>(geometry.first_bit[axis], LANE_BITS); bit < geometry.first_bit[axis + 1];
         ++bit) {
      for (const Operand operand : {of_keys, of_values}) {
        geometry.item_stride[bit - LANE_BITS][operand] =
            geometry.pixels.stride[axis][operand] * (i64{1} << (bit - geometry.first_bit[axis]));
      }
    }
  }

  // Tiles run along the slowest axis that has room, so that neighbouring tiles read neighbouring memory.
  const i64 all_subtiles = layout.keys.size() * layout.planes >> SUBTILE_BITS;
  const i64 wanted_subtiles = std::clamp<i64>(all_subtiles / wanted_tiles, 1, most_subtiles_per_tile);
  const auto subtiles_along = [&](int axis) {
    return std::bit_floor(
        static_cast<u32>(std::min(wanted_subtiles, ceil_div(geometry.pixels.extent[axis], 1 << bits[axis]))));
  };
  int along = SUBTILE_AXES - 1;
  for (const int axis : {1, 0}) along = subtiles_along(axis) > subtiles_along(along) ? axis : along;
  geometry.subtiles = static_cast<i32>(subtiles_along(along));
  geometry.subtile_step[along] = 1 << bits[along];
  for (const Operand operand : {of_keys, of_values, of_position})
    geometry.subtile_stride[operand] = geometry.subtile_step[along] * geometry.pixels.stride[along][operand];
  geometry.tile_bits[along] += std::countr_zero(subtiles_along(along));
  return geometry;
}

template <class T>
View bytes_of(std::vector<T>& items) {
  return View::host(reinterpret_cast<u8*>(items.data()), {static_cast<i64>(items.size() * sizeof(T))});
}

Accumulator accumulate(Job& job, const Layout& layout, const ColumnMask& mask, Range range, double share) {
  Accumulator accumulator(job, layout, accumulator_format(layout, mask, /*counts=*/true, range));
  accumulate_stats(job, layout, mask, accumulator, share);
  return accumulator;
}

bool is_out_of_range(Job& job, const Layout& layout, const Accumulator& accumulator) {
  return layout.values.dtype() == DType::float64 &&
         *job.to_host(accumulator.words.indexed(0, ACCUMULATOR_OUT_OF_RANGE)).data<u64>() != 0;
}

/// `rows` has the row of the labels for each row of the accumulator, unless they are the same.
Statistics finalize(Job& job, const Layout& layout, const ColumnMask& mask, const Accumulator& accumulator,
                    const View& rows) {
  u32 label_axes = 0;  // four bits for each axis of the accumulator
  for (int shift = 0; const i64 axis : subtile_axes_first(layout.pixels))
    label_axes |= static_cast<u32>(layout.axis_order[static_cast<int>(axis)])
                  << std::exchange(shift, shift + 4);
  Statistics statistics;
  statistics.resize(layout.labels.count(), layout.planes, layout.keys.rank(), mask);
  const std::array targets{bytes_of(statistics.cells), bytes_of(statistics.positions),
                           bytes_of(statistics.coordinates), bytes_of(statistics.moments)};
  std::array<Array, targets.size()> results;
  std::ranges::transform(targets, results.begin(), [&](const View& target) {
    return target.size() == 0 ? Array() : job.allocate(DType::uint8, target.shape());
  });
  job.launch(accumulator.kernel(kernels::labels_finalize, "finalize_stats", FINALIZE_GROUP_SIZE),
             accumulator.finalize_pass(accumulator.format.rows * layout.planes), accumulator.words,
             accumulator.format, rows, i32{rows.size() > 0}, label_axes, results[0], results[1], results[2],
             results[3]);
  for (std::size_t i = 0; i < targets.size(); ++i) job.copy(results[i], targets[i]);
  return statistics;
}

}  // namespace

void accumulate_stats(Job& job, const Layout& layout, const ColumnMask& mask, const Accumulator& accumulator,
                      double share) {
  const StatsGeometry geometry = plan_tiles(layout);
  i64 tiles = layout.planes;
  for (int axis = 0; axis < geometry.pixels.rank; ++axis)
    tiles *= ceil_div(geometry.pixels.extent[axis], axis < SUBTILE_AXES ? 1 << geometry.tile_bits[axis] : 1);

  const gpu::Kernel kernel =
      layout.with_types(accumulator.kernel(kernels::labels_stats, "accumulate_stats", warp_size))
          .define({"HAS_VALUES", layout.has_values()})
          .define({"WANTS_SUM", mask.sum})
          .define({"WANTS_SQUARES", mask.squares})
          .define({"WANTS_EXTREMES", mask.extremes})
          .define({"WANTS_POSITIONS", mask.positions})
          .define({"WANTS_COORDINATES", mask.coordinates})
          .define({"WANTS_MOMENTS", mask.moments});
  const IdTable& table = layout.labels.device_table();
  job.launch(kernel,
             {.tiles = tiles,
              .tile_cost = static_cast<double>(geometry.subtiles),
              .cost_spread = worst_case_cost,
              .order = gpu::Order::shuffled_if_cut,
              .share = share},
             layout.keys, layout.values, geometry, table.entries, table.rows, table.bits,
             i32{!layout.labels.has_ids()}, accumulator.words, accumulator.format);
}

Statistics statistics_on_gpu(Job& job, PreparedLabels& labels, const Layout& layout, const ColumnMask& mask,
                             double share) {
  // A large image is worth an accumulator with a row for each slot, so that one kernel can find the ids and
  // accumulate their statistics.
  constexpr i64 least_pixels_for_one_read = 1 << 22;
  if (!labels.has_ids() && layout.planes == 1 && layout.keys.size() >= least_pixels_for_one_read) {
    labels.open_table(job);
    std::optional<Accumulator> accumulator;
    job.session().try_out([&] {
      accumulator.emplace(accumulate(job, layout, mask, Range::usual, std::exchange(share, 0)));
      if (!labels.read_table(job)) accumulator.reset();
      return accumulator.has_value();
    });
    if (accumulator && !is_out_of_range(job, layout, *accumulator))
      return finalize(job, layout, mask, *accumulator, labels.device_table().rows);
  }

  const double ids_share = share * layout.share_of_ids();
  labels.find_ids(job, ids_share);
  Accumulator accumulator = accumulate(job, layout, mask, Range::usual, share - ids_share);
  // Rare float64 values need the full range, and a second read.
  if (is_out_of_range(job, layout, accumulator)) accumulator = accumulate(job, layout, mask, Range::full, 0);
  return finalize(job, layout, mask, accumulator, View());
}

}  // namespace voxpace::labels_detail
