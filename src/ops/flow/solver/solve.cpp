#include <limits>

#include "ops/flow/solver/level.hpp"

namespace voxpace::flow_detail {
namespace {

/// Each lets a good vector spread to the next segment.
constexpr int rounds = 4;
constexpr f32 infinity = std::numeric_limits<f32>::infinity();

/// Frames without noise still differ by interpolation, which leaves about this part of their contrast.
constexpr f32 least_noise = 0.15F;

// In units of the noise, for each sample:
constexpr f32 knee = 4;
constexpr f32 smoothness = 1.2F;
/// A hidden sample costs this much, plus a part of its segment's texture.
constexpr f32 occlusion_cost = 1.5F;
constexpr f32 occlusion_cost_per_texture = 0.8F;
/// These only break ties.
constexpr f32 cost_of_leaving = 0.1F;
constexpr f32 cost_per_pixel_moved = 1e-4F;

/// Every weight follows from the noise, so that one set of parameters serves any pair of frames.
Tolerance tolerance_for(const Level& level, f32 measured_noise) {
  const f32 noise = std::max(measured_noise, least_noise * level.contrast);
  return {noise, knee * noise, smoothness * static_cast<f32>(level.textures[0].channels()) * noise};
}

/// The median of the segments' mean residuals: by segment or by sample, whichever is less, as either the many
/// small segments or one large one may match badly.
f32 noise_at(Job& job, const Level& level, const std::vector<Motion>& motions) {
  auto residuals = level.segments.sum<Mismatch>(job, [&](const RunGroup& group) {
    return mismatch(level.textures, group.runs, motions[group.segment], infinity);
  });
  std::erase_if(residuals, [](const Mismatch& each) { return each.samples == 0; });
  if (residuals.empty()) return 0;
  std::sort(residuals.begin(), residuals.end(),
            [](const Mismatch& a, const Mismatch& b) { return a.mean() < b.mean(); });
  double balance = 0;
  for (const Mismatch& each : residuals) balance += each.samples;
  std::size_t middle = 0;
  for (; middle < (residuals.size() - 1) / 2; ++middle) {
    balance -= 2 * residuals[middle].samples;
    if (balance <= 0) break;
  }
  return residuals[middle].mean();
}

/// The coarser level's segments under the middle of a segment, and under three places near its edge.
std::array<i32, 4> segments_under(const Solution& coarser, std::span<const Run> runs) {
  const auto under = [&](i64 eighths_down, i64 eighths_across) {
    const Run run = runs[std::ssize(runs) * eighths_down / 8];
    const i64 x = run.x + run.length * eighths_across / 8;
    return coarser.rows.data<const i32>()[run.y / 2 * coarser.rows.shape()[1] + x / 2];
  };
  return {under(4, 4), under(0, 1), under(7, 7), under(3, 0)};
}

/// The likeliest come first, as there may not be room for all. `so_far` has no motions in the first round.
Candidates collect_candidates(const Level& level, i64 segment, const Solution& so_far,
                              const std::optional<Solution>& coarser) {
  Candidates found;
  const auto offer = [&](Motion motion) { found.offer(motion.within(level.limit)); };
  if (!so_far.motions.empty()) {
    offer(so_far.motions[segment]);
    for (const Graph::Link& link : level.graph.links(segment)) offer(so_far.motions[link.to]);
  }
  offer(so_far.minima[segment]);
  const std::span<const Run> runs = level.segments.runs(segment);
  if (coarser && !runs.empty()) {
    const std::array under = segments_under(*coarser, runs);
    for (const i32 each : under) offer(2 * coarser->motions[each]);
    // A small object may have been overruled there by its surroundings.
    for (const i32 each : under) offer(2 * coarser->minima[each]);
  }
  return found;
}

struct Residuals {
  std::array<Mismatch, Candidates::capacity> of_candidate{};
  /// Of the first frame with itself, a pixel away.
  Mismatch texture;

  void operator+=(const Residuals& other) {
    for (std::size_t i = 0; i < of_candidate.size(); ++i) of_candidate[i] += other.of_candidate[i];
    texture += other.texture;
  }
};

/// A segment may be hidden in the second frame, so no match costs more than that would. A sample that leaves
/// the frame costs as in the best match that stays. In both cases, the neighbours decide.
void set_data_costs(Candidates& candidates, const Residuals& residuals, f32 samples, f32 noise) {
  const f32 texture = residuals.texture.samples > 0 ? residuals.texture.mean() : 0;
  const f32 occluded = occlusion_cost * noise + occlusion_cost_per_texture * texture;
  f32 outside = occluded;
  for (const Mismatch& inside : residuals.of_candidate) {
    if (inside.samples > samples / 2) outside = std::min(outside, inside.mean() + cost_of_leaving * noise);
  }
  for (int i = 0; i < candidates.count; ++i) {
    const Mismatch& inside = residuals.of_candidate[i];
    candidates.cost[i] = std::min(inside.penalty, occluded * inside.samples) +
                         outside * (samples - inside.samples) +
                         cost_per_pixel_moved * noise * samples * candidates[i].city_block_length();
  }
}

/// Gives each segment that lies wholly in the margin the vector of the nearest that does not. The field alone
/// would carry it only one segment further in each round.
void spread_into_margin(const Level& level, std::vector<Motion>& motions) {
  std::vector<bool> has_vector(motions.size());
  std::vector<i64> reached;
  for (i64 segment = 0; segment < level.segments.count(); ++segment) {
    has_vector[segment] = level.samples[segment] > 0;
    if (has_vector[segment]) reached.push_back(segment);
  }
  for (std::size_t next = 0; next < reached.size() && reached.size() < motions.size(); ++next) {
    for (const Graph::Link& link : level.graph.links(reached[next])) {
      if (has_vector[link.to]) continue;
      has_vector[link.to] = true;
      motions[link.to] = motions[reached[next]];
      reached.push_back(link.to);
    }
  }
}

}  // namespace

Solution solve(Job& job, const Level& level, std::vector<Motion> minima,
               const std::optional<Solution>& coarser, double share) {
  const i64 count = level.segments.count();
  const i64 work = Candidates::capacity * (level.graph.mean_links() + Candidates::capacity);
  const ImagePair first_twice{level.textures[0], level.textures[0]};
  Solution solution{.motions = {}, .minima = std::move(minima), .rows = level.rows.image};
  std::vector<Candidates> candidates(count);
  for (int round = 0; round < rounds; ++round) {
    const Tolerance tolerance = tolerance_for(level, round == 0 ? 0 : noise_at(job, level, solution.motions));
    const auto measure = [&](const RunGroup& group) {
      const Candidates& mine = candidates[group.segment];
      Residuals found;
      for (int i = 0; i < mine.count; ++i)
        found.of_candidate[i] = mismatch(level.textures, group.runs, mine[i], tolerance.knee);
      for (const Motion step : {Motion{1, 0}, Motion{0, 1}})
        found.texture += mismatch(first_twice, group.runs, step, tolerance.knee);
      return found;
    };

    for_each_index(job, count, work, [&](i64 segment) {
      candidates[segment] = collect_candidates(level, segment, solution, coarser);
    });
    const auto residuals = level.segments.sum<Residuals>(job, measure, share / rounds);
    for_each_index(job, count, work, [&](i64 segment) {
      set_data_costs(candidates[segment], residuals[segment], level.samples[segment], tolerance.noise);
    });
    solution.motions = propagate_beliefs(job, level.graph, candidates, tolerance.smoothness);
    if (level.border > 0) spread_into_margin(level, solution.motions);
    refine(job, level, tolerance, solution.motions);
  }
  return solution;
}

}  // namespace voxpace::flow_detail
