#include "voxpace/filter_labels.hpp"
#include "conformance/conformance.hpp"

namespace voxpace::test {
namespace {

/// Runs of a hundred ids that are `step` apart.
auto runs_of_ids(i32 step) {
  return [=](Random& random, const Dims& shape) {
    const Array labels(DType::int32, shape);
    i32 id = 0;
    for (i32& label : labels.elements<i32>())
      label = id = random.chance(0.01) ? step * static_cast<i32>(random.between(0, 100)) : id;
    return Arrays{labels};
  };
}

Operation filtering(const char* name, i32 step, const FilterLabelsOptions& options) {
  return {.name = name,
          .shape = {4, 90, 130},
          .inputs = runs_of_ids(step),
          .run = [=](const Context& context,
                     Views in) { return Arrays{filter_labels(context, in[0], options).labels}; },
          .run_into = [=](const Context& context, Views in,
                          Views out) { filter_labels(context, in[0], out[0], options); },
          .follows_memory_order = true};
}

const Conforming entries{filtering("FilterLabels", 1, {.min_size = 450}),
                         filtering("FilterSparseLabels", -1000003, {.min_size = 100, .axes = {1, 2}})};

}  // namespace
}  // namespace voxpace::test
