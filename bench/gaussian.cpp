#include "voxpace/gaussian.hpp"

#include <algorithm>
#include <cmath>

#include "bench/bench.hpp"
#include "bench/data.hpp"
#include "core/shape.hpp"

namespace voxpace::bench {
namespace {

/// The weights of the samples around one position, with reflected borders folded in.
struct Window {
  i64 first;
  std::vector<double> weights;

  Window(i64 position, i64 length, double sigma) {
    const auto radius = static_cast<i64>(std::ceil(6.5 * sigma));
    first = std::max<i64>(position - radius, 0);
    weights.resize(std::min(position + radius + 1, length) - first);
    double sum = 0;
    for (i64 at = position - radius; at <= position + radius; ++at) {
      const double weight =
          at == position ? 1 : std::exp(-0.5 * std::pow(static_cast<double>(at - position) / sigma, 2));
      weights[std::min(std::max(at, -1 - at), 2 * length - 1 - at) - first] += weight;
      sum += weight;
    }
    for (double& weight : weights) weight /= sum;
  }
};

template <class T>
double convolve(const T* data, const i64* strides, std::span<const Window> windows) {
  if (windows.empty()) return *data;
  double sum = 0;
  data += windows[0].first * strides[0];
  for (const double weight : windows[0].weights) {
    sum += weight * convolve(data, strides + 1, windows.subspan(1));
    data += strides[0];
  }
  return sum;
}

/// Compares the two far corners and some random elements with plain convolution.
template <class T>
bool agrees(const View& input, const View& result, const std::vector<double>& sigma, double tolerance) {
  constexpr i64 elements_checked = 40;
  const Dims strides = dense_strides(input.shape());
  for (i64 i = 0; i < elements_checked; ++i) {
    const auto index = i < 2 ? i * (input.size() - 1) : static_cast<i64>(random_bits(i) % input.size());
    std::vector<Window> windows;
    windows.reserve(sigma.size());
    for (int axis = 0; axis < input.rank(); ++axis) {
      windows.emplace_back(index / strides[axis] % input.shape()[axis], input.shape()[axis], sigma[axis]);
    }
    const double expected = convolve(input.data<T>(), strides.begin(), windows);
    if (!(std::abs(result.data<T>()[index] - expected) <= tolerance)) return false;
  }
  return true;
}

template <class T>
auto smoothing(const Dims& shape, const std::vector<double>& sigma) {
  return [=](const Context& context) {
    const Array host = random_array(dtype_of<T>, shape);
    const Array data = context.to_device(host);
    const Array result = context.empty(host.dtype(), shape);
    const double float_tolerance = sizeof(T) == 4 ? 1.5e-5 : 2e-8;
    const double tolerance = std::is_integral_v<T> ? 0.51 : float_tolerance;
    return Trial{.bytes = 2 * host.nbytes(),
                 .run = [=] { gaussian(context, data, result, {.sigma = sigma}); },
                 .is_right = [=] { return agrees<T>(host, context.to_host(result), sigma, tolerance); }};
  };
}

template <class T>
auto image(double sigma) {
  return smoothing<T>({8192, 8192}, {sigma, sigma});
}

auto volume(i64 slices, double sigma) { return smoothing<f32>({slices, 512, 512}, {sigma, sigma, sigma}); }

const Registration cases{
    {"gaussian/f32-sigma-1", Hardware::gpu, 2, 0, image<f32>(1)},
    {"gaussian/f32-sigma-2", Hardware::gpu, 2.5, 0, image<f32>(2)},
    {"gaussian/f32-sigma-8", Hardware::gpu, 4, 0, image<f32>(8)},
    {"gaussian/f32-sigma-32", Hardware::gpu, 4, 0, image<f32>(32)},
    {"gaussian/f32-sigma-128", Hardware::gpu, 4, 0, image<f32>(128)},
    {"gaussian/f64-sigma-8", Hardware::gpu, 7, 0, image<f64>(8)},
    {"gaussian/volume-sigma-2", Hardware::gpu, 4, 0, volume(512, 2)},
    {"gaussian/volume-sigma-8", Hardware::gpu, 5.5, 0, volume(512, 8)},
    {"gaussian/rgb-sigma-8", Hardware::gpu, 20, 0, smoothing<u8>({4320, 7680, 3}, {8, 8, 0})},
    {"gaussian/f32-sigma-1", Hardware::cpu, 3, 0, image<f32>(1)},
    {"gaussian/f32-sigma-2", Hardware::cpu, 4, 0, image<f32>(2)},
    {"gaussian/f32-sigma-8", Hardware::cpu, 7, 0, image<f32>(8)},
    {"gaussian/f32-sigma-32", Hardware::cpu, 7, 0, image<f32>(32)},
    {"gaussian/volume-sigma-4", Hardware::cpu, 10, 0, volume(256, 4)},
};

}  // namespace
}  // namespace voxpace::bench
