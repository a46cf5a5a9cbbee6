#include "ops/flow/costs.hpp"
#include "kernels/flow_costs.hpp"

namespace voxpace::flow_detail {
namespace {

#include "ops/flow/gpu/geometry.h"

// A tile with a segment for every pixel ends in atomics that miss the cache.
constexpr double labels_cost_spread = 52;

gpu::Kernel kernel(const char* name, DType dtype) {
  return {kernels::flow_costs,
          name,
          TILE_QUADS,
          {{"T", dtype},
           {"T_BITS", 8 * size_of(dtype)},
           {"IS_BOOL", dtype == DType::boolean},
           {"IS_FLOAT", is_float(dtype)},
           {"IS_SIGNED", is_signed_integer(dtype)}}};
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

gpu::Pass plan_pass(const CostGeometry& shape, double share) {
  // Loading and sorting a tile takes about as long as walking it with this many work-items in a team.
  constexpr double overhead = 64;
  const i64 places = ceil_div(shape.height - 2 * shape.border, TILE_HEIGHT) * shape.tiles_across;
  return {.tiles = places * shape.blocks * shape.channels,
          .tile_cost = overhead + shape.block_width * shape.block_quads_down,
          .cost_spread = labels_cost_spread,
          .order = gpu::Order::shuffled,
          .share = share};
}

}  // namespace

void prepare_costs(Job& job, DType frame_dtype) { job.prepare(kernel("flow_costs", frame_dtype)); }

bool costs_on_gpu(Job& job, const FramePair& frames, const View& rows, i64 border, const View& costs,
                  double share) {
  const DType dtype = frames.a.dtype();
  if (dtype == DType::float64) job.require_float64("segment costs of float64 frames");

  const bool has_halves = size_of(dtype) > 2;
  job.fill_bytes(costs, 0);
  const Array lows = has_halves ? job.allocate_zeros(DType::uint64, costs.shape()) : Array();
  const Array peaks = is_float(dtype) ? job.allocate_zeros(DType::uint32, costs.shape()) : Array();
  const Array overflow = may_overflow(dtype) ? job.allocate_zeros(DType::uint32, {1}) : Array();
  const CostGeometry shape = geometry_of(frames, border, costs.shape()[1]);
  const gpu::Pass pass = plan_pass(shape, is_float(dtype) ? share / 2 : share);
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
  return !may_overflow(dtype) || *job.to_host(overflow).data<u32>() == 0;
}

}  // namespace voxpace::flow_detail
