#include "exec/reduction.hpp"

namespace voxpace::exec {
namespace {

std::vector<View> on_device(Job& job, std::span<const View> arrays) {
  std::vector<View> held;
  held.reserve(arrays.size());
  for (const View& array : arrays) held.push_back(job.to_device(array));
  return held;
}

}  // namespace

void visit_whole_box(Job& job, std::span<const View> inputs, const Outputs& outputs, BoxVisitor visit) {
  const Dims& shape = inputs.front().shape();
  visit({{Dims::filled(shape.size(), 0), shape}, on_device(job, inputs), outputs, true});
}

void for_each_slab_box(Job& job, std::span<const View> inputs, const Cutting& cutting, BoxVisitor visit,
                       double share) {
  const auto sections_of = [&](const Slab& slab) {
    std::vector<View> views;
    views.reserve(inputs.size());
    for (const View& input : inputs) views.push_back(slab.core.last_axes(input.rank()).of(input));
    return views;
  };
  const auto step = [&](const Slab& slab, std::span<const View> arrays) {
    const std::vector<View> held = on_device(job, arrays);
    visit({slab.core, held, Outputs(job, held), false});
  };
  const SlabPlan plan{.shape = inputs.front().shape(),
                      .cut_order = cutting.order.value_or(memory_order(inputs.front())),
                      .working_space = cutting.working_space};
  for_each_slab(job, plan, sections_of, step, share);
}

}  // namespace voxpace::exec
