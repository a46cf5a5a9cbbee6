#include "voxpace/components.hpp"
#include "conformance/conformance.hpp"

namespace voxpace::test {
namespace {

/// Stretches of 0, 1 and 2, with twice as many of each of the latter.
auto stretches(DType dtype) {
  return [=](Random& random, const Dims& shape) {
    const Array samples(dtype, shape);
    visit_dtype(dtype, [&]<class T>(T) {
      T value = 0;
      for (i64 i = 0; i < samples.size(); ++i) {
        if (random.chance(0.2)) value = random.pick<T>({0, 1, 1, 2, 2});
        samples.data<T>()[i] = value;
      }
    });
    return Arrays{samples};
  };
}

const LabelOptions by_value{.connectivity = 2, .by_value = true};

const Conforming entries{
    {.name = "Label",
     .shape = {40, 30, 70},
     .inputs = stretches(DType::int32),
     .run = [](const Context& context, Views in) { return Arrays{label(context, in[0], by_value).labels}; },
     .run_into = [](const Context& context, Views in, Views out) { label(context, in[0], out[0], by_value); },
     .follows_memory_order = true},
    {.name = "FillHoles",
     .shape = {40, 50, 130},
     .inputs = stretches(DType::boolean),
     .run = [](const Context& context, Views in) { return Arrays{fill_holes(context, in[0])}; },
     .run_into = [](const Context& context, Views in, Views out) { fill_holes(context, in[0], out[0], {}); },
     .follows_memory_order = true}};

}  // namespace
}  // namespace voxpace::test
