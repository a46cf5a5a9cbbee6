#include "voxpace/distance.hpp"
#include "conformance/conformance.hpp"
#include "ops/segment/distance/reference.hpp"

namespace voxpace::test {
namespace {

// The first axis is long enough for the far search.
const Dims shape{100, 20, 36};

const Conforming entries{
    {.name = "Distance",
     .shape = shape,
     .inputs = [](Random& random,
                  const Dims& extents) { return Arrays{with_zeros(random, DType::int32, extents, 1)}; },
     .run = [](const Context& context,
               Views in) { return Arrays{distance(context, in[0], {.spacing = {1, 2, 1}})}; },
     .run_into = [](const Context& context, Views in,
                    Views out) { distance(context, in[0], out[0], {.spacing = {1, 2, 1}}); },
     .follows_memory_order = true},
    {.name = "ExpandLabels",
     .shape = shape,
     .inputs = [](Random& random,
                  const Dims& extents) { return Arrays{with_labels(random, DType::int32, extents, 300)}; },
     .run = [](const Context& context, Views in) { return Arrays{expand_labels(context, in[0], 4)}; },
     .run_into = [](const Context& context, Views in,
                    Views out) { expand_labels(context, in[0], out[0], 4); },
     .follows_memory_order = true}};

}  // namespace
}  // namespace voxpace::test
