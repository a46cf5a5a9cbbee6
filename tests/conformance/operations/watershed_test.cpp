#include "voxpace/watershed.hpp"

#include "conformance/conformance.hpp"

namespace voxpace::test {
namespace {

Arrays pictures_and_markers(Random& random, const Dims& shape) {
  const Array markers(DType::int32, shape);
  for (i32& id : markers.elements<i32>())
    id = random.chance(0.2) ? static_cast<i32>(random.between(1, 999)) : 0;
  return {random.array(DType::float32, shape), markers};
}

const Conforming entries{
    {.name = "Watershed",
     .shape = {16, 50, 70},
     .inputs = pictures_and_markers,
     .run = [](const Context& context,
               Views in) { return Arrays{watershed(context, in[0], in[1], {.axes = {1, 2}})}; },
     .run_into = [](const Context& context, Views in,
                    Views out) { watershed(context, in[0], in[1], out[0], {.axes = {1, 2}}); },
     .follows_memory_order = true}};

}  // namespace
}  // namespace voxpace::test
