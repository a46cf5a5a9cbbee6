#include <limits>

#include "ops/flow/solver/level.hpp"

namespace voxpace::flow_detail {
namespace {

// A vector is borne out if the residual grows by these factors at each of the sidesteps, and on average.
constexpr std::array<Motion, 8> sidesteps{
    {{2, 0}, {-2, 0}, {0, 2}, {0, -2}, {2, 2}, {-2, -2}, {2, -2}, {-2, 2}}};
constexpr f32 least_growth = 1.35F;
constexpr f32 least_mean_growth = 2;
constexpr f32 least_part_in_frame = 0.25F;

struct Evidence {
  /// Filtering lends a flat segment some of its neighbours' texture, so this is of the unfiltered frame.
  bool has_texture = false;
  Mismatch here;
  std::array<Mismatch, sidesteps.size()> aside{};

  void operator+=(const Evidence& other) {
    has_texture |= other.has_texture;
    here += other.here;
    for (std::size_t i = 0; i < aside.size(); ++i) aside[i] += other.aside[i];
  }

  bool convinces(f32 samples) const {
    if (!has_texture || here.samples <= least_part_in_frame * samples) return false;
    Mismatch all;
    for (const Mismatch& each : aside) {
      if (each.samples == 0 || each.mean() <= least_growth * here.mean()) return false;
      all += each;
    }
    return all.mean() > least_mean_growth * here.mean();
  }
};

bool any_pixel_differs(const Picture& picture, std::span<const Run> runs, const f32* colour) {
  for (const Run run : runs) {
    for (i64 x = run.x; x < run.x + run.length; ++x) {
      if (!std::equal(colour, colour + picture.channels(), picture.at(run.y, x))) return true;
    }
  }
  return false;
}

}  // namespace

Array judge(Job& job, const Level& level, const Picture& picture, const Solution& solution) {
  const auto evidence = level.segments.sum<Evidence>(job, [&](const Patch& patch) {
    constexpr f32 no_knee = std::numeric_limits<f32>::infinity();
    Evidence found;
    if (patch.runs.empty()) return found;
    const Motion motion = solution.motions[patch.segment];
    const Run first = level.segments.runs(patch.segment).front();
    found.has_texture = any_pixel_differs(picture, patch.runs, picture.at(first.y, first.x));
    found.here = mismatch(level.textures, patch.runs, motion, no_knee);
    for (std::size_t i = 0; i < sidesteps.size(); ++i)
      found.aside[i] = mismatch(level.textures, patch.runs, motion + sidesteps[i], no_knee);
    return found;
  });

  const auto is_on_rim = [&](Motion motion) { return motion.longer_component() > level.limit - 0.5F; };
  Array reliable(DType::boolean, {level.segments.count()});
  for_each_index(job, reliable.size(), sidesteps.size(), [&](i64 segment) {
    reliable.data<bool>()[segment] = evidence[segment].convinces(level.samples[segment]) &&
                                     !is_on_rim(solution.motions[segment]) &&
                                     !is_on_rim(solution.minima[segment]);
  });
  return reliable;
}

}  // namespace voxpace::flow_detail
