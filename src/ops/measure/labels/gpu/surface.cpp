#include <algorithm>

#include "kernels/labels_surface.hpp"
#include "ops/measure/labels/passes.hpp"

namespace voxpace::labels_detail {

void exits_on_gpu(Job& job, const PreparedLabels& labels, const PaddedLabels& padded, const View& exits,
                  double share) {
  // Noise costs several atomics for each pixel.
  constexpr double worst_case_cost = 32;
  const SurfaceGeometry& geometry = padded.geometry;
  const DType dtype = padded.keys.dtype();
  const gpu::Kernel kernel(kernels::labels_surface, "count_exits", SURFACE_GROUP_SIZE,
                           {{"HAS_Y", padded.keys.rank() == SURFACE_AXES},
                            {"HAS_ALIASES", is_float(dtype) || dtype == DType::boolean}});
  const auto [width, height, depth] = geometry.extent;
  const IdTable& table = labels.device_table();
  job.fill_bytes(exits, 0);
  job.launch(with_key_type(kernel, dtype),
             {.tiles = ceil_div(width * height, SURFACE_GROUP_SIZE) * ceil_div(depth, SURFACE_STEPS),
              .tile_cost = static_cast<double>(1 + std::min<i64>(depth, SURFACE_STEPS)),
              .cost_spread = worst_case_cost,
              .order = gpu::Order::shuffled_if_cut,
              .share = share},
             padded.keys, geometry, table.entries, table.rows, table.bits, exits);
}

}  // namespace voxpace::labels_detail
