// Frames of any type and range become images on one scale.

#include <array>
#include <cmath>
#include <limits>

#include "ops/flow/solver/level.hpp"
#include "voxpace/histogram.hpp"

namespace voxpace::flow_detail {
namespace {

/// From the 1st to the 99th percentile. A frame that is mostly flat needs more extreme ones, and one with
/// many infinities less.
UsualRange usual_range(Job& job, const View& frame) {
  const double least =
      frame.dtype() == DType::float64 ? std::numeric_limits<f64>::min() : std::numeric_limits<f32>::min();
  for (const double tail : {0.01, 1e-4, 0.0, 0.25}) {
    std::array<f64, 2> ends{};
    quantiles(job.part(0), frame, View::host(ends.data(), {2}), {tail, 1 - tail}, {.nan = NanPolicy::omit});
    const UsualRange range{ends[0] / 2 + ends[1] / 2, ends[1] / 2 - ends[0] / 2};
    if (std::isfinite(range.half_range) && range.half_range >= least) return range;
  }
  return {0, 1};
}

}  // namespace

void load_frames(Job& job, const FramePair& frames, const PlacedLevel& finest) {
  const UsualRange range = usual_range(job, frames.a);
  const View images = finest.array(finest.offsets.images, DType::int16,
                                   {2, frames.channels(), frames.height(), frames.width()});
  const auto load = job.on_gpu() ? load_on_gpu : load_on_cpu;
  load(job, frames.a, range, images.indexed(0, 0));
  load(job, frames.b, range, images.indexed(0, 1));
}

}  // namespace voxpace::flow_detail
