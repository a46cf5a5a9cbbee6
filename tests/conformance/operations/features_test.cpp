#include "voxpace/features.hpp"

#include "conformance/conformance.hpp"

namespace voxpace::test {
namespace {

Operation feature(const char* name, const Dims& shape, DType dtype,
                  Array (*run)(const Context&, const View&, const FeatureOptions&),
                  void (*run_into)(const Context&, const View&, const View&, const FeatureOptions&),
                  const FeatureOptions& options, bool follows_memory_order) {
  return {.name = name,
          .shape = shape,
          .inputs = noise(dtype),
          .run = [=](const Context& context, Views in) { return Arrays{run(context, in[0], options)}; },
          .run_into = [=](const Context& context, Views in,
                          Views out) { run_into(context, in[0], out[0], options); },
          .tolerance = 1e-4,
          .follows_memory_order = follows_memory_order};
}

const Conforming entries{
    feature("HessianEigenvalues", {500, 500}, DType::boolean, hessian_eigenvalues, hessian_eigenvalues,
            {.sigma = {0.6}, .mode = {BorderMode::wrap}}, false),
    feature("Laplace", {44, 44, 44}, DType::float32, laplace, laplace, {.sigma = {0.6}}, true)};

}  // namespace
}  // namespace voxpace::test
