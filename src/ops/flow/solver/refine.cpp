// Iteratively reweighted least squares on the field's energy, with vectors now free to take any value.

#include "ops/flow/solver/level.hpp"

namespace voxpace::flow_detail {
namespace {

constexpr int steps = 2;
constexpr int sweeps_per_step = 10;
/// Neighbours' differences below this many pixels count by their square, so that slopes stay smooth.
constexpr f32 huber_threshold = 0.3F;
/// Neighbours that differ by more do not pull at each other.
constexpr f32 discontinuity = 3;
/// The linearisation holds for about this many pixels.
constexpr f32 longest_step = 1;
/// Holds a vector where neither texture nor neighbours do, per sample and unit of noise.
constexpr f32 damping = 0.01F;

/// The pull of each link, per pixel of difference.
std::vector<f32> link_weights(Job& job, const Graph& graph, f32 smoothness,
                              const std::vector<Motion>& motions) {
  std::vector<f32> stiffness(graph.link_count());
  for_each_index(job, std::ssize(motions), 8 * graph.mean_links(), [&](i64 segment) {
    f32* next = stiffness.data() + graph.first_link(segment);
    for (const Graph::Link& link : graph.links(segment)) {
      const f32 gap = (motions[link.to] - motions[segment]).city_block_length();
      *next++ = gap < discontinuity ? smoothness * link.length / std::max(gap, huber_threshold) : 0;
    }
  });
  return stiffness;
}

/// The step that minimises the quadratic plus ½ stiffness |δ|² - pull · δ.
Motion best_step(const Quadratic& data, double stiffness, Motion pull) {
  // Rounding can leave the determinant of a straight edge's quadratic below 0.
  const double xx = data.xx;
  const double xy = data.xy;
  const double yy = data.yy;
  const double determinant = std::max(xx * yy - xy * xy, 0.0) + stiffness * (xx + yy + stiffness);
  const double x = pull.u - data.x;
  const double y = pull.v - data.y;
  return {static_cast<f32>(((yy + stiffness) * x - xy * y) / determinant),
          static_cast<f32>(((xx + stiffness) * y - xy * x) / determinant)};
}

}  // namespace

void refine(Job& job, const Level& level, const Tolerance& tolerance, std::vector<Motion>& motions) {
  const Graph& graph = level.graph;
  std::vector<Motion> next(motions.size());
  for (int step = 0; step < steps; ++step) {
    const std::vector<Motion> start = motions;
    const std::vector<f32> stiffness = link_weights(job, graph, tolerance.smoothness, start);
    const auto data = level.segments.sum<Quadratic>(job, [&](const RunGroup& group) {
      return linearise(level.textures, group.runs, start[group.segment], tolerance.noise, tolerance.knee);
    });
    // Jacobi sweeps, which threads cannot change.
    for (int sweep = 0; sweep < sweeps_per_step; ++sweep) {
      for_each_index(job, std::ssize(motions), 8 * graph.mean_links(), [&](i64 segment) {
        f32 total = damping * tolerance.noise * (level.samples[segment] + 1);
        Motion pull;
        const f32* weight = stiffness.data() + graph.first_link(segment);
        for (const Graph::Link& link : graph.links(segment)) {
          total += *weight;
          pull = pull + *weight++ * (motions[link.to] - start[segment]);
        }
        const Motion move = best_step(data[segment], total, pull).within(longest_step);
        next[segment] = (start[segment] + move).within(level.limit);
      });
      motions.swap(next);
    }
  }
}

}  // namespace voxpace::flow_detail
