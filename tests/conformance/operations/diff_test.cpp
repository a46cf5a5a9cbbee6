#include "conformance/conformance.hpp"
#include "voxpace/changes.hpp"

namespace voxpace::test {
namespace {

Operation differences() {
  return {.name = "Changes",
          .shape = {500, 600},
          .inputs =
              [](Random& random, const Dims& shape) {
                const Array before = random.array(DType::uint8, shape);
                const Array after = Context().to_host(before);
                for (u8& value : after.elements<u8>()) value ^= random.chance(0.01) ? 1 : 0;
                return Arrays{before, after};
              },
          .run =
              [](const Context& context, Views in) {
                const Changes found = changes(context, in[0], in[1]);
                return Arrays{found.indices, found.old_values, found.new_values};
              }};
}

const Conforming entries{differences()};

}  // namespace
}  // namespace voxpace::test
