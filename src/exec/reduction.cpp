#include "exec/reduction.hpp"

namespace voxpace::exec {

void for_each_box(Job& job, std::span<const View> inputs, const Outputs& outputs, const Cutting& cutting,
                  FunctionRef<void(const ReductionBox&)> visit, double share) {
  const Dims& shape = inputs.front().shape();
  const auto visit_on_device = [&](const Section& section, std::span<const View> arrays, bool is_whole) {
    std::vector<View> held;
    held.reserve(arrays.size());
    for (const View& array : arrays) held.push_back(job.to_device(array));
    visit({section, held, is_whole ? outputs : Outputs(job, held), is_whole});
  };
  const auto whole = [&] { visit_on_device({Dims::filled(shape.size(), 0), shape}, inputs, true); };
  const auto in_slabs = [&] {
    const auto sections_of = [&](const Slab& slab) {
      std::vector<View> views;
      views.reserve(inputs.size());
      for (const View& input : inputs) views.push_back(slab.core.last_axes(input.rank()).of(input));
      return views;
    };
    const SlabPlan plan{.shape = shape,
                        .cut_order = cutting.order.value_or(memory_order(inputs.front())),
                        .working_space = cutting.working_space};
    for_each_slab(job, plan, sections_of, [&](const Slab& slab, std::span<const View> arrays) {
      visit_on_device(slab.core, arrays, false);
    });
  };
  const Progress::Stage stage(job.progress(), share);
  whole_or_in_slabs(job, inputs, whole, in_slabs);
}

}  // namespace voxpace::exec
