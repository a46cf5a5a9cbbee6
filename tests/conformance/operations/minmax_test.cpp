#include "voxpace/minmax.hpp"
#include "conformance/conformance.hpp"

namespace voxpace::test {
namespace {

Operation min_max(const char* name, DType dtype, i64 axis) {
  const MinMaxOptions options{.axes = {axis}, .positions = true};
  return {.name = name,
          .shape = {40, 50, 130},
          .inputs = noise(dtype),
          .run =
              [=](const Context& context, Views in) {
                const Extremes found = minmax(context, in[0], options);
                return Arrays{found.min, found.max, found.argmin, found.argmax};
              },
          .run_into = [=](const Context& context, Views in,
                          Views out) { minmax(context, in[0], {out[0], out[1], out[2], out[3]}, options); },
          .follows_memory_order = true,
          .takes_empty = axis != 0};
}

const Conforming entries{min_max("MinMaxOfRows", DType::float32, 2),
                         min_max("MinMaxOfBoolColumns", DType::boolean, 0)};

}  // namespace
}  // namespace voxpace::test
