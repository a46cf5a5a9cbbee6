#include "voxpace/morphology.hpp"

#include "conformance/conformance.hpp"

namespace voxpace::test {
namespace {

Operation filtering(const char* name, Array (*into_new)(const Context&, const View&, const Neighbourhood&),
                    void (*into_out)(const Context&, const View&, const View&, const Neighbourhood&),
                    DType dtype, const Neighbourhood& neighbourhood) {
  return {.name = name,
          .shape = {400, 600},
          .inputs = noise(dtype),
          .run = [=](const Context& context,
                     Views in) { return Arrays{into_new(context, in[0], neighbourhood)}; },
          .run_into = [=](const Context& context, Views in,
                          Views out) { into_out(context, in[0], out[0], neighbourhood); },
          .follows_memory_order = true};
}

const Conforming entries{
    filtering("MaximumOfADisc", maximum_filter, maximum_filter, DType::uint16, {.radius = {3}}),
    filtering("TopHat", top_hat, top_hat, DType::float32, {.size = {4, 7}, .mode = {BorderMode::wrap}}),
    filtering("BinaryClosing", closing, closing, DType::boolean, {.size = {2}})};

}  // namespace
}  // namespace voxpace::test
