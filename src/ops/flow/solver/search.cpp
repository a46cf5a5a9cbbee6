#include "ops/flow/solver/level.hpp"
#include "voxpace/flow.hpp"

namespace voxpace::flow_detail {
namespace {

/// How far from `cost` is the tip of a V through it and the costs `step` before and after it.
f32 subpixel_offset(const i64* cost, i64 step) {
  const i64 rise = std::max(cost[-step], cost[step]) - *cost;
  if (rise == 0 || *cost == 0) return 0;
  return static_cast<f32>(cost[-step] - cost[step]) / static_cast<f32>(2 * rise);
}

/// Of equal costs, that of the least motion.
Motion minimum_of(const i64* window, i64 radius) {
  const i64 side = 2 * radius + 1;
  const i64* centre = window + side * side / 2;
  const i64* best = centre;
  i64 best_y = 0;
  i64 best_x = 0;
  for (i64 dy = -radius; dy <= radius; ++dy) {
    for (i64 dx = -radius; dx <= radius; ++dx) {
      const i64* cost = centre + dy * side + dx;
      if (*cost > *best) continue;
      if (*cost == *best && std::abs(dy) + std::abs(dx) >= std::abs(best_y) + std::abs(best_x)) continue;
      best = cost;
      best_y = dy;
      best_x = dx;
    }
  }
  const auto refined = [&](i64 whole, i64 step) {
    return static_cast<f32>(whole) + (std::abs(whole) < radius ? subpixel_offset(best, step) : 0);
  };
  return {refined(best_x, 1), refined(best_y, side)};
}

Array costs_of(Job& job, const Level& level, i64 radius, double share) {
  const Array a = quantised(job, level.textures[0], level.contrast);
  const Array b = quantised(job, level.textures[1], level.contrast);
  if (job.on_gpu())
    return segment_costs(job.part(share), a, b, level.rows.image, {radius, level.border}).costs;
  check_costs_fit_host(level.segments.count(), radius);
  Array costs(DType::int64, shape_of_costs(level.segments.count(), radius));
  costs_on_cpu(job, {a, b}, level.segments, costs, share);
  return costs;
}

}  // namespace

std::vector<Motion> search(Job& job, const Level& level, i64 radius, double share) {
  const Array windows = costs_of(job, level, radius, share);
  const i64 side = 2 * radius + 1;
  const i64 count = level.segments.count();
  std::vector<Motion> minima(count);
  for_each_index(job, count, side * side, [&](i64 segment) {
    minima[segment] = minimum_of(windows.data<i64>() + segment * side * side, radius);
  });
  return minima;
}

}  // namespace voxpace::flow_detail
