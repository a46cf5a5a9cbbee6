#include "ops/segment/distance/block_passes.hpp"

#include <algorithm>

#include "ops/segment/distance/plan.hpp"
#include "ops/segment/distance/streaming.hpp"

namespace voxpace {

using namespace distance_detail;

std::vector<std::pair<int, f32>> distance_weights(const Dims& shape, const DistanceOptions& options) {
  std::vector<std::pair<int, f32>> weights;
  for (const auto& [axis, metric] : plan_distance(shape, options).axes)
    weights.emplace_back(axis, metric.weight);
  return weights;
}

exec::SeparableFilter distance_in_blocks(const Dims& shape, const DistanceOptions& options,
                                         std::optional<int> done_axis) {
  Transform whole = plan_distance(shape, options);
  std::erase_if(whole.axes, [&](const ImageAxis& each) { return each.axis == done_axis; });
  whole.starts = !done_axis;

  const auto run_pass = [whole](const Context& context, const exec::BlockState& block,
                                const exec::BlockPass& pass) {
    const View& values = block.planes.at(exec::BlockState::values);
    Transform part = whole;
    std::erase_if(part.axes,
                  [&](const ImageAxis& each) { return std::ranges::count(pass.axes, each.axis) == 0; });
    part.starts = whole.starts && pass.done.empty();
    part.finishes = pass.done.size() + pass.axes.size() == values.rank();
    return exec::BlockState{{{exec::BlockState::values, run_transform(context, part, values)}}};
  };
  const auto finish = [](const Context&, const exec::BlockState& block) { return block; };
  return {filter_of(whole, shape.size(), DType::float32), DType::float32, run_pass, finish};
}

}  // namespace voxpace
