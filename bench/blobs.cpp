#include "bench/blobs.hpp"

#include <cmath>
#include <numbers>

#include "bench/data.hpp"
#include "voxpace/compare.hpp"
#include "voxpace/gaussian.hpp"

namespace voxpace::bench {
namespace {

constexpr double noise_mean = 127.5;
constexpr double noise_variance = (256 * 256 - 1) / 12.0;

Array noise(const Context& context, const Dims& shape, u64 seed) {
  return context.to_device(random_array(DType::uint8, shape, seed));
}

}  // namespace

Array blobs(const Context& context, const Dims& shape, u64 seed) {
  const double sigma = shape.size() <= 2 ? 4 : 3;
  // Along each axis, smoothing divides the variance of white noise by 2 sqrt(pi) sigma.
  const double variance = noise_variance / std::pow(2 * std::sqrt(std::numbers::pi) * sigma, shape.size());
  const Array smooth = gaussian(context, noise(context, shape, seed), {.sigma = {sigma}});
  return compare(context, smooth, Comparison::greater, noise_mean + 1.2 * std::sqrt(variance));
}

Array speckle(const Context& context, const Dims& shape, u64 seed) {
  return compare(context, noise(context, shape, seed), Comparison::greater, noise_mean);
}

}  // namespace voxpace::bench
