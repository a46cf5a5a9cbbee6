#include "voxpace/compare.hpp"
#include "conformance/conformance.hpp"

namespace voxpace::test {
namespace {

Operation above_zero(const char* name, DType dtype) {
  return {.name = name,
          .shape = {40, 50, 130},
          .inputs = noise(dtype),
          .run = [](const Context& context,
                    Views in) { return Arrays{compare(context, in[0], Comparison::greater, 0)}; },
          .run_into = [](const Context& context, Views in,
                         Views out) { compare(context, in[0], out[0], Comparison::greater, 0); },
          .follows_memory_order = true};
}

const Conforming entries{above_zero("Compare", DType::float32), above_zero("CompareBool", DType::boolean)};

}  // namespace
}  // namespace voxpace::test
