#include <limits>

#include "ops/flow/solver/level.hpp"

namespace voxpace::flow_detail {
namespace {

// A vector is trusted if the residual grows by these factors at each of these offsets from it, and on
// average.
constexpr std::array<Motion, 8> probe_offsets{
    {{2, 0}, {-2, 0}, {0, 2}, {0, -2}, {2, 2}, {-2, -2}, {2, -2}, {-2, 2}}};
constexpr f32 least_growth = 1.35F;
constexpr f32 least_mean_growth = 2;
constexpr f32 least_part_in_frame = 0.25F;

struct MatchQuality {
  /// Filtering lends a flat segment some of its neighbours' texture, so this is of the unfiltered frame.
  bool has_texture = false;
  Mismatch here;
  std::array<Mismatch, probe_offsets.size()> at_probes{};

  void operator+=(const MatchQuality& other) {
    has_texture |= other.has_texture;
    here += other.here;
    for (std::size_t i = 0; i < at_probes.size(); ++i) at_probes[i] += other.at_probes[i];
  }

  bool is_confident(f32 samples) const {
    if (!has_texture || here.samples <= least_part_in_frame * samples) return false;
    Mismatch all;
    for (const Mismatch& each : at_probes) {
      if (each.samples == 0 || each.mean() <= least_growth * here.mean()) return false;
      all += each;
    }
    return all.mean() > least_mean_growth * here.mean();
  }
};

bool any_pixel_differs(const PaddedImage& image, std::span<const Run> runs, const f32* colour) {
  for (const Run run : runs) {
    for (i64 x = run.x; x < run.x + run.length; ++x) {
      if (!std::equal(colour, colour + image.channels(), image.at(run.y, x))) return true;
    }
  }
  return false;
}

}  // namespace

Array find_confident(Job& job, const Level& level, const PaddedImage& image, const Solution& solution) {
  const auto quality = level.segments.sum<MatchQuality>(job, [&](const RunGroup& group) {
    constexpr f32 no_knee = std::numeric_limits<f32>::infinity();
    MatchQuality found;
    if (group.runs.empty()) return found;
    const Motion motion = solution.motions[group.segment];
    const Run first = level.segments.runs(group.segment).front();
    found.has_texture = any_pixel_differs(image, group.runs, image.at(first.y, first.x));
    found.here = mismatch(level.textures, group.runs, motion, no_knee);
    for (std::size_t i = 0; i < probe_offsets.size(); ++i)
      found.at_probes[i] = mismatch(level.textures, group.runs, motion + probe_offsets[i], no_knee);
    return found;
  });

  const auto is_at_limit = [&](Motion motion) { return motion.longer_component() > level.limit - 0.5F; };
  Array reliable(DType::boolean, {level.segments.count()});
  for_each_index(job, reliable.size(), probe_offsets.size(), [&](i64 segment) {
    reliable.data<bool>()[segment] = quality[segment].is_confident(level.samples[segment]) &&
                                     !is_at_limit(solution.motions[segment]) &&
                                     !is_at_limit(solution.minima[segment]);
  });
  return reliable;
}

}  // namespace voxpace::flow_detail
