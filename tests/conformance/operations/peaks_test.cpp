#include "voxpace/peaks.hpp"

#include "conformance/conformance.hpp"

namespace voxpace::test {
namespace {

Arrays values_and_mask(Random& random, const Dims& shape) {
  return {random.array(DType::uint8, shape), random.array(DType::boolean, shape)};
}

const Conforming entries{{.name = "Peaks",
                          .shape = {400, 600},
                          .inputs = values_and_mask,
                          .run = [](const Context& context, Views in) {
                            return Arrays{peaks(context, in[0], {.min_distance = {3, 10}, .mask = in[1]})};
                          }}};

}  // namespace
}  // namespace voxpace::test
