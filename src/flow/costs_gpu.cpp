#include "flow/costs.hpp"
#include "kernels/flow_costs.hpp"
#include "kernels/flow_crowding.hpp"

namespace voxpace::flow_detail {
namespace {

#include "flow/geometry.h"

// How many times slower than the plainest a tile can be: with few segments, and with one for every pixel,
// when each ends in atomics that miss the cache.
constexpr double dearest_when_sparse = 5;
constexpr double dearest_when_crowded = 52;
/// About the time of such a tile on the fastest GPUs.
constexpr double crowded_tile_seconds = 1e-6;
constexpr i64 crowding_group_size = 256;

gpu::Kernel kernel(const char* name, DType dtype) {
  const char* integer_sum = size_of(dtype) > 2 ? "u64" : "u32";
  return {kernels::flow_costs,
          name,
          TILE_QUADS,
          {{"T", dtype},
           {"T_BITS", 8 * size_of(dtype)},
           {"IS_FLOAT", is_float(dtype)},
           {"IS_SIGNED", is_signed_integer(dtype)},
           {"Sum", is_float(dtype) ? "f64" : integer_sum}}};
}

FrameStrides strides_of(const View& frame) {
  const i64 bytes = size_of(frame.dtype());
  return {frame.strides()[0] / bytes, frame.strides()[1] / bytes, frame.strides()[2] / bytes};
}

/// Cuts the window into the fewest blocks, all of one size.
CostGeometry geometry_of(const FramePair& frames, i64 border, i64 window) {
  const i64 window_quads = ceil_div(window, QUAD);
  const i64 blocks_across = ceil_div(window, BLOCK_MOST_WIDTH);
  const i64 blocks_down = ceil_div(window_quads, BLOCK_MOST_QUADS_DOWN);
  return {.a = strides_of(frames.a),
          .b = strides_of(frames.b),
          .height = static_cast<i32>(frames.height()),
          .width = static_cast<i32>(frames.width()),
          .channels = static_cast<i32>(frames.channels()),
          .border = static_cast<i32>(border),
          .radius = static_cast<i32>(window / 2),
          .tiles_across = static_cast<i32>(ceil_div(frames.width() - 2 * border, TILE_WIDTH)),
          .block_width = static_cast<i32>(ceil_div(window, blocks_across)),
          .block_quads_down = static_cast<i32>(ceil_div(window_quads, blocks_down)),
          .blocks_across = static_cast<i32>(blocks_across),
          .blocks = static_cast<i32>(blocks_across * blocks_down)};
}

/// From 0 to 1: a bound on the segments per pixel in any of the frame's `places` for a tile.
double crowding_of(Job& job, const View& rows, const CostGeometry& shape, i64 places) {
  const Array most_corners = job.allocate_zeros(DType::uint32, {1});
  job.launch({kernels::flow_crowding, "flow_crowding", crowding_group_size},
             {.tiles = ceil_div(places, crowding_group_size / TILE_WIDTH)}, rows, most_corners, shape);
  return static_cast<double>(*job.fetch(most_corners).data<u32>()) / int{TILE_PIXELS};
}

gpu::Pass plan_pass(Job& job, const View& rows, const CostGeometry& shape, double share) {
  // Loading and sorting a tile takes about as long as walking it with this many work-items in a team.
  constexpr double overhead = 64;
  const i64 places = ceil_div(shape.height - 2 * shape.border, TILE_HEIGHT) * shape.tiles_across;
  const i64 tiles = places * shape.blocks * shape.channels;
  // Fearing the worst labels makes launches short, so look at them if there would be more than one.
  const bool would_be_cut =
      static_cast<double>(tiles) * crowded_tile_seconds > job.session().pacer().budget_seconds();
  const double crowding = would_be_cut ? crowding_of(job, rows, shape, places) : 1;
  return {.tiles = tiles,
          .tile_cost = overhead + shape.block_width * shape.block_quads_down,
          .dearest = dearest_when_sparse + crowding * (dearest_when_crowded - dearest_when_sparse),
          .share = share};
}

}  // namespace

bool costs_on_gpu(Job& job, const FramePair& frames, const View& rows, i64 border, const View& costs,
                  double share) {
  const DType dtype = frames.a.dtype();
  job.require_int64_atomics("segment costs");
  if (is_float(dtype)) job.require_float64("segment costs of floating-point frames");

  const bool has_halves = size_of(dtype) > 2;
  job.fill_bytes(costs, 0);
  const Array lows = has_halves ? job.allocate_zeros(DType::uint64, costs.shape()) : Array();
  const Array peaks = is_float(dtype) ? job.allocate_zeros(DType::uint32, costs.shape()) : Array();
  const Array overflow = may_overflow(dtype) ? job.allocate_zeros(DType::uint32, {1}) : Array();
  const CostGeometry shape = geometry_of(frames, border, costs.shape()[1]);
  const gpu::Pass pass = plan_pass(job, rows, shape, is_float(dtype) ? share / 2 : share);
  const auto sweep = [&](bool finds_peaks) {
    job.launch(kernel("flow_costs", dtype), pass, frames.a, frames.b, rows, costs, lows, peaks, shape,
               static_cast<i32>(finds_peaks));
  };
  if (is_float(dtype)) sweep(/*finds_peaks=*/true);
  sweep(/*finds_peaks=*/false);
  if (!has_halves) return true;

  job.launch(kernel("flow_finish_costs", dtype),
             {.tiles = ceil_div(costs.size(), i64{TILE_QUADS} * TOTALS_PER_ITEM)}, costs, lows, peaks,
             overflow, costs.size());
  return !may_overflow(dtype) || *job.fetch(overflow).data<u32>() == 0;
}

}  // namespace voxpace::flow_detail
