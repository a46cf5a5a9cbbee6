#include "voxpace/flow.hpp"

#include "conformance/conformance.hpp"

namespace voxpace::test {
namespace {

const Conforming entries{{.name = "SegmentFlow",
                          .shape = {150, 200},
                          .inputs =
                              [](Random& random, const Dims& shape) {
                                return Arrays{random.array(DType::uint8, shape), random.array(DType::uint8, shape)};
                              },
                          .run =
                              [](const Context& context, Views in) {
                                const SegmentFlow flow = segment_flow(context, in[0], in[1], {.radius = 2});
                                return Arrays{flow.ids, flow.vectors, flow.field, flow.reliable};
                              },
                          .takes_empty = false}};

}  // namespace
}  // namespace voxpace::test
