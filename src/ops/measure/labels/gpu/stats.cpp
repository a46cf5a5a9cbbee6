#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <numeric>
#include <optional>
#include <utility>

#include "core/shape.hpp"
#include "kernels/labels_bricks.hpp"
#include "kernels/labels_settle.hpp"
#include "ops/measure/labels/gpu/accumulator.hpp"

namespace voxpace::labels_detail {
namespace {

#include "ops/measure/labels/gpu/kernels/stats.h"

constexpr int warp_size = 1 << LANE_BITS;
// Tiles are as long as they can be while there are still enough of them to fill a large GPU.
constexpr i64 most_bricks_per_tile = 16;
constexpr i64 wanted_tiles = 4096;
// Noise costs several atomics for each pixel.
constexpr double dearest_labels = 40;

/// Indices into the scene's axes: the fastest, then the two that best fill a brick, then the rest.
Dims brick_axes_first(const Axes& pixels) {
  constexpr i64 ample_extent = 16;
  const auto fill = [&](i64 axis) { return std::min(pixels[static_cast<int>(axis)].extent, ample_extent); };
  Dims order;
  for (int axis = pixels.size() - 1; axis >= 0; --axis) order.push_back(axis);
  if (order.size() > BRICK_AXES)
    std::ranges::sort(order.begin() + 1, order.end(), std::greater(),
                      [&](i64 axis) { return std::pair(fill(axis), axis); });
  return order;
}

/// As near a cube as the array allows, since that meets the fewest labels, but longer along memory.
std::array<i32, BRICK_AXES> brick_bits(const AxisTable& pixels) {
  std::array<i32, BRICK_AXES> bits{};
  const auto claim = [&](std::size_t axis) {
    const bool is_covered = i64{1} << bits[axis] >= pixels.extent[axis];
    return std::pair(!is_covered, (axis == 0 ? 2 : 0) - bits[axis]);
  };
  for (int bit = 0; bit < BRICK_BITS; ++bit) {
    std::size_t best = 1;
    for (const std::size_t axis : {2, 0}) best = claim(axis) > claim(best) ? axis : best;
    ++bits[best];
  }
  return bits;
}

BrickGeometry plan_bricks(const Scene& scene, const Dims& order) {
  Axes axes;
  for (int padding = order.size(); padding < BRICK_AXES; ++padding) axes.push_back({});
  for (int i = order.size() - 1; i >= 0; --i) axes.push_back(scene.pixels[static_cast<int>(order[i])]);
  BrickGeometry geometry{.pixels = axes.table(),
                         .by_position = scene.pixels.in_memory_order(of_position).collapsed().table(),
                         .plane_stride = scene.plane_stride};

  const std::array bits = brick_bits(geometry.pixels);
  std::partial_sum(bits.begin(), bits.end(), geometry.first_bit + 1);
  for (int axis = 0; axis < BRICK_AXES; ++axis) {
    geometry.tile_bits[axis] = bits[axis];
    for (int bit = std::max<int>(geometry.first_bit[axis], LANE_BITS); bit < geometry.first_bit[axis + 1];
         ++bit) {
      for (const Operand operand : {of_keys, of_values}) {
        geometry.slot_stride[bit - LANE_BITS][operand] =
            geometry.pixels.stride[axis][operand] * (i64{1} << (bit - geometry.first_bit[axis]));
      }
    }
  }

  // Tiles run along the slowest axis that has room, so that neighbouring tiles read neighbouring memory.
  const i64 all_bricks = scene.keys.size() * scene.planes >> BRICK_BITS;
  const i64 wanted_bricks = std::clamp<i64>(all_bricks / wanted_tiles, 1, most_bricks_per_tile);
  const auto bricks_along = [&](int axis) {
    return std::bit_floor(
        static_cast<u32>(std::min(wanted_bricks, ceil_div(geometry.pixels.extent[axis], 1 << bits[axis]))));
  };
  int along = BRICK_AXES - 1;
  for (const int axis : {1, 0}) along = bricks_along(axis) > bricks_along(along) ? axis : along;
  geometry.bricks = static_cast<i32>(bricks_along(along));
  geometry.brick_step[along] = 1 << bits[along];
  for (const Operand operand : {of_keys, of_values, of_position})
    geometry.brick_stride[operand] = geometry.brick_step[along] * geometry.pixels.stride[along][operand];
  geometry.tile_bits[along] += std::countr_zero(bricks_along(along));
  return geometry;
}

template <class T>
View bytes_of(std::vector<T>& items) {
  return View::host(reinterpret_cast<u8*>(items.data()), {static_cast<i64>(items.size() * sizeof(T))});
}

/// A ledger that holds a scene.
struct Posted {
  Ledger ledger;
  Array words;
  Dims own_axes;
};

Posted post_scene(Job& job, const Scene& scene, const Wanted& wanted, Ledger::Range range, double share) {
  const Ledger ledger(scene, wanted, true, range);
  const Array words = job.allocate_zeros(DType::uint64, {ledger.words()});
  return {ledger, words, tally_bricks(job, scene, wanted, ledger, words, share)};
}

bool has_spilled(Job& job, const Scene& scene, const Posted& posted) {
  return scene.values.dtype() == DType::float64 &&
         *job.to_host(posted.words.indexed(0, LEDGER_SPILLED)).data<u64>() != 0;
}

/// `rows` has the row of the labels for each row of the ledger, unless they are the same.
Tallies settle(Job& job, const Scene& scene, const Wanted& wanted, const Posted& posted, const View& rows) {
  u32 packed_axes = 0;
  for (int axis = 0; axis < posted.own_axes.size(); ++axis)
    packed_axes |= static_cast<u32>(posted.own_axes[axis]) << 4 * axis;
  Tallies tallies(scene, wanted);
  const std::array targets{bytes_of(tallies.cells), bytes_of(tallies.positions), bytes_of(tallies.spans),
                           bytes_of(tallies.moments)};
  std::array<Array, targets.size()> results;
  std::ranges::transform(targets, results.begin(), [&](const View& target) {
    return target.size() == 0 ? Array() : job.allocate(DType::uint8, target.shape());
  });
  const LedgerLayout& layout = posted.ledger.layout();
  job.launch(posted.ledger.kernel(kernels::labels_settle, "settle_tallies", SETTLE_GROUP_SIZE),
             {.tiles = ceil_div(layout.rows * layout.planes, SETTLE_GROUP_SIZE),
              .tile_cost = posted.ledger.settling_cost()},
             posted.words, layout, rows, i32{rows.size() > 0}, packed_axes, results[0], results[1],
             results[2], results[3]);
  for (std::size_t i = 0; i < targets.size(); ++i) job.copy(results[i], targets[i]);
  return tallies;
}

}  // namespace

Dims tally_bricks(Job& job, const Scene& scene, const Wanted& wanted, const Ledger& ledger, const View& words,
                  double share) {
  const Dims order = brick_axes_first(scene.pixels);
  const BrickGeometry geometry = plan_bricks(scene, order);
  i64 tiles = scene.planes;
  for (int axis = 0; axis < geometry.pixels.rank; ++axis)
    tiles *= ceil_div(geometry.pixels.extent[axis], axis < BRICK_AXES ? 1 << geometry.tile_bits[axis] : 1);

  const gpu::Kernel kernel =
      with_types_of(scene, ledger.kernel(kernels::labels_bricks, "tally_bricks", warp_size))
          .define({"HAS_VALUES", scene.has_values()})
          .define({"WANTS_SUM", wanted.sum})
          .define({"WANTS_DEVIATION", wanted.deviation})
          .define({"WANTS_EXTREMES", wanted.extremes})
          .define({"WANTS_POSITIONS", wanted.positions})
          .define({"WANTS_SPANS", wanted.spans})
          .define({"WANTS_MOMENTS", wanted.moments});
  const PreparedLabels::DeviceTable& table = scene.labels.device_table();
  job.launch(kernel,
             {.tiles = tiles,
              .tile_cost = static_cast<double>(geometry.bricks),
              .dearest = dearest_labels,
              .order = gpu::Order::shuffled_if_cut,
              .share = share},
             scene.keys, scene.values, geometry, table.entries, table.rows, table.bits,
             i32{!scene.labels.has_ids()}, words, ledger.layout());

  Dims own_axes;
  for (const i64 axis : order) own_axes.push_back(scene.axis_order[static_cast<int>(axis)]);
  return own_axes;
}

Tallies tally_on_gpu(Job& job, PreparedLabels& labels, const Scene& scene, const Wanted& wanted,
                     double share) {
  // A large image is worth a ledger with a row for each slot, so that one kernel can find the ids and tally
  // them.
  constexpr i64 least_pixels_for_one_read = 1 << 22;
  if (!labels.has_ids() && scene.planes == 1 && scene.keys.size() >= least_pixels_for_one_read) {
    labels.open_table(job);
    std::optional<Posted> posted;
    job.session().try_out([&] {
      posted.emplace(post_scene(job, scene, wanted, Ledger::Range::usual, std::exchange(share, 0)));
      if (!labels.read_table(job)) posted.reset();
      return posted.has_value();
    });
    if (posted && !has_spilled(job, scene, *posted))
      return settle(job, scene, wanted, *posted, labels.device_table().rows);
  }

  const double ids_share = share * share_of_ids(scene);
  labels.find_ids(job, ids_share);
  Posted posted = post_scene(job, scene, wanted, Ledger::Range::usual, share - ids_share);
  if (has_spilled(job, scene, posted)) posted = post_scene(job, scene, wanted, Ledger::Range::full, 0);
  return settle(job, scene, wanted, posted, View());
}

}  // namespace voxpace::labels_detail
