#include <algorithm>

#include "kernels/labels_surface.hpp"
#include "ops/measure/labels/passes.hpp"

namespace voxpace::labels_detail {
namespace {

gpu::Kernel exits_kernel(const View& keys) {
  const DType dtype = keys.dtype();
  return with_key_type({kernels::labels_surface, "count_exits", SURFACE_GROUP_SIZE}, dtype)
      .define({"HAS_Y", keys.rank() == SURFACE_AXES})
      .define({"HAS_ALIASES", is_float(dtype) || dtype == DType::boolean});
}

}  // namespace

void prepare_exits_on_gpu(Job& job, const View& keys) { job.prepare(exits_kernel(keys)); }

void exits_on_gpu(Job& job, const PreparedLabels& labels, const PaddedLabels& padded, const View& exits,
                  double share) {
  // Noise costs several atomics for each pixel.
  constexpr double worst_case_cost = 32;
  const SurfaceGeometry& geometry = padded.geometry;
  const auto [width, height, depth] = geometry.extent;
  const IdTable& table = labels.device_table();
  job.fill_bytes(exits, 0);
  job.launch(exits_kernel(padded.keys),
             {.tiles = ceil_div(width * height, SURFACE_GROUP_SIZE) * ceil_div(depth, SURFACE_STEPS),
              .tile_cost = static_cast<double>(1 + std::min<i64>(depth, SURFACE_STEPS)),
              .cost_spread = worst_case_cost,
              .order = gpu::Order::shuffled_if_cut,
              .share = share},
             padded.keys, geometry, table.entries, table.rows, table.bits, exits);
}

}  // namespace voxpace::labels_detail
