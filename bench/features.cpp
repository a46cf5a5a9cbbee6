#include "voxpace/features.hpp"

#include <algorithm>
#include <cmath>

#include "bench/bench.hpp"
#include "bench/data.hpp"
#include "voxpace/gaussian.hpp"

namespace voxpace::bench {
namespace {

enum class Feature : u8 { magnitude, laplace, hessian };

/// Compares the far corner of a result with the Gaussian's derivatives there, taken on the host in float64.
/// Eigenvalues must have the sum and the length that the Hessian has.
bool agrees(const Context& context, Feature feature, View input, View result, double sigma) {
  const int rank = input.rank();
  const auto reach = static_cast<i64>(8 * sigma);
  for (int axis = rank - 1; axis >= 0; --axis) {
    const i64 extent = input.shape()[axis];
    input = input.sliced(axis, extent - std::min(reach, extent), extent);
    result = result.indexed(result.rank() - 1, extent - 1);
  }
  const Array corner = context.to_host(input);
  double trace = 0;
  double squares = 0;
  for (int i = 0; i < rank; ++i) {
    for (int j = 0; j < (feature == Feature::magnitude ? 1 : rank); ++j) {
      GaussianOptions options{.sigma = {sigma}, .order = std::vector(rank, 0), .dtype = DType::float64};
      options.order[i] += 1;
      options.order[j] += feature == Feature::magnitude ? 0 : 1;
      const double value = gaussian(Context(), corner, options).elements<f64>().back();
      trace += i == j ? value : 0;
      squares += value * value;
    }
  }
  double sum = 0;
  double length = 0;
  for (const f32 value : context.to_host(result).elements<f32>()) {
    sum += value;
    length = std::hypot(length, value);
  }
  const double tolerance = 1e-4 / sigma / sigma;
  return (feature == Feature::magnitude || std::abs(sum - trace) <= tolerance) &&
         (feature == Feature::laplace || std::abs(length - std::sqrt(squares)) <= tolerance);
}

auto of_noise(Feature feature, const Dims& shape, double sigma) {
  return [=](const Context& context) {
    const Array data = context.to_device(random_array(DType::float32, shape));
    const auto run = [=] {
      const FeatureOptions options{.sigma = {sigma}};
      if (feature == Feature::hessian) return hessian_eigenvalues(context, data, options);
      return feature == Feature::laplace ? laplace(context, data, options)
                                         : gradient_magnitude(context, data, options);
    };
    return Trial{.bytes = data.nbytes() * (1 + (feature == Feature::hessian ? shape.size() : 1)),
                 .run = run,
                 .is_right = [=] { return agrees(context, feature, data, run(), sigma); }};
  };
}

const Registration cases{
    {"features/hessian-image", Hardware::gpu, 0, 0.6, of_noise(Feature::hessian, {8192, 8192}, 2)},
    {"features/hessian-volume", Hardware::gpu, 0, 3, of_noise(Feature::hessian, {512, 512, 512}, 2)},
    {"features/laplace-volume", Hardware::gpu, 0, 0.9, of_noise(Feature::laplace, {256, 512, 512}, 2)},
    {"features/gradient-volume", Hardware::gpu, 0, 0.9, of_noise(Feature::magnitude, {256, 512, 512}, 2)},
    {"features/hessian-sigma-5", Hardware::gpu, 0, 0, of_noise(Feature::hessian, {8192, 8192}, 5)},
    {"features/hessian-sigma-16", Hardware::gpu, 0, 0, of_noise(Feature::hessian, {8192, 8192}, 16)},
    {"features/laplace-sigma-16", Hardware::gpu, 0, 0, of_noise(Feature::laplace, {8192, 8192}, 16)},
    {"features/hessian-image", Hardware::cpu, 0, 0, of_noise(Feature::hessian, {4096, 4096}, 2)},
    {"features/hessian-volume", Hardware::cpu, 0, 0, of_noise(Feature::hessian, {256, 256, 256}, 2)},
    {"features/laplace-volume", Hardware::cpu, 0, 0, of_noise(Feature::laplace, {256, 256, 256}, 2)},
    {"features/hessian-sigma-5", Hardware::cpu, 0, 0, of_noise(Feature::hessian, {4096, 4096}, 5)},
    {"features/hessian-sigma-16", Hardware::cpu, 0, 0, of_noise(Feature::hessian, {4096, 4096}, 16)},
};

}  // namespace
}  // namespace voxpace::bench
