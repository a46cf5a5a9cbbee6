#include <limits>

#include "conformance/conformance.hpp"
#include "voxpace/gaussian.hpp"

namespace voxpace::test {
namespace {

Operation smoothing(const char* name, decltype(Operation::inputs) inputs, const GaussianOptions& options) {
  return {.name = name,
          .shape = {400, 600},
          .inputs = std::move(inputs),
          .run = [=](const Context& context, Views in) { return Arrays{gaussian(context, in[0], options)}; },
          .run_into = [=](const Context& context, Views in,
                          Views out) { gaussian(context, in[0], out[0], options); },
          .tolerance = 3e-5,
          .follows_memory_order = true};
}

Arrays noise_with_a_nan(Random& random, const Dims& shape) {
  const Array values = random.array(DType::float32, shape);
  for (f32& value : values.elements<f32>()) value += 10;
  if (values.size() > 0) values.elements<f32>()[values.size() / 2] = std::numeric_limits<f32>::quiet_NaN();
  return {values};
}

const Conforming entries{
    smoothing("NarrowGaussian", noise(DType::boolean), {.sigma = {1}}),
    smoothing("WideGaussian", noise(DType::float32), {.sigma = {9}, .mode = {BorderMode::wrap}}),
    smoothing("GaussianWithNan", noise_with_a_nan, {.sigma = {1}})};

}  // namespace
}  // namespace voxpace::test
