#include "voxpace/flow.hpp"

#include "conformance/conformance.hpp"

namespace voxpace::test {
namespace {

/// Noise, and the same two samples further on.
Arrays frames(Random& random, const Dims& shape) {
  const Array scene = random.array(DType::float32, {shape[0], shape[1] + 2});
  return {Context().to_host(scene.sliced(1, 0, shape[1])),
          Context().to_host(scene.sliced(1, 2, shape[1] + 2))};
}

Arrays flow_on_grid(const Context& context, Views in) {
  const SegmentFlow flow = segment_flow(context, in[0], in[1], {.radius = 3, .cell = 16});
  return {flow.ids, flow.vectors, flow.field, flow.reliable};
}

const Conforming entries{{.name = "SegmentFlow",
                          .shape = {200, 200},
                          .inputs = frames,
                          .run = flow_on_grid,
                          .takes_empty = false}};

}  // namespace
}  // namespace voxpace::test
