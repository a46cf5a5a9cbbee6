#include "voxpace/gaussian.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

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
      const i64 phase = std::max(at, -1 - at) % (2 * length);
      weights[std::min(phase, 2 * length - 1 - phase) - first] += weight;
      sum += weight;
    }
    for (double& weight : weights) weight /= sum;
  }
};

/// The weighted sum of the valid samples around a place, and their weight.
template <class T>
std::pair<double, double> convolve(const T* data, const u8* mask, const i64* strides,
                                   std::span<const Window> windows) {
  if (windows.empty())
    return *data == *data && (mask == nullptr || *mask != 0) ? std::pair<double, double>{*data, 1}
                                                             : std::pair{0.0, 0.0};
  std::pair total{0.0, 0.0};
  i64 offset = windows[0].first * strides[0];
  for (const double weight : windows[0].weights) {
    const auto [sum, valid] =
        convolve(data + offset, mask == nullptr ? mask : mask + offset, strides + 1, windows.subspan(1));
    total = {total.first + weight * sum, total.second + weight * valid};
    offset += strides[0];
  }
  return total;
}

/// Compares the two far corners and some random elements with plain convolution, where they are not near
/// gaps.
template <class T, class Result>
bool agrees(const View& input, const u8* mask, const View& result, const std::vector<double>& sigma) {
  constexpr i64 elements_checked = 40;
  const double largest = std::is_integral_v<T> ? std::numeric_limits<T>::max() : 1;
  const double tolerance =
      (sizeof(T) == 8 ? 2e-8 : 1.5e-5) * largest + (std::is_integral_v<Result> ? 0.5 : 0);
  const Dims strides = dense_strides(input.shape());
  for (i64 i = 0; i < elements_checked; ++i) {
    const auto index = i < 2 ? i * (input.size() - 1) : static_cast<i64>(random_bits(i) % input.size());
    std::vector<Window> windows;
    windows.reserve(sigma.size());
    for (int axis = 0; axis < input.rank(); ++axis) {
      windows.emplace_back(index / strides[axis] % input.shape()[axis], input.shape()[axis], sigma[axis]);
    }
    const auto [sum, weight] = convolve(input.data<T>(), mask, strides.begin(), windows);
    const double actual = result.data<Result>()[index];
    if (mask != nullptr && mask[index] == 0) {
      if (actual != 0) return false;
    } else if (std::isnan(actual) ? weight > 1 - 1e-12 : !(std::abs(actual * weight - sum) <= tolerance)) {
      return false;
    }
  }
  return true;
}

enum class Gaps : u8 { none, one_nan, one_nan_omitted, nan_outside, nan_outside_omitted, masked, speckled };
enum class Layout : u8 { dense, fortran, cropped };

/// True inside an ellipsoid that spans 80% of each axis, as a head does.
Array head_mask(const Dims& shape) {
  const Array mask(DType::boolean, shape);
  const i64 width = shape.back();
  const auto squared_distance = [](i64 position, i64 length) {
    return std::pow((static_cast<double>(position) / static_cast<double>(length) - 0.5) / 0.4, 2);
  };
  for (i64 row = 0; row < mask.size() / width; ++row) {
    double left = 1;
    for (i64 axis = shape.size() - 2, rest = row; axis >= 0; rest /= shape[static_cast<int>(axis--)])
      left -= squared_distance(rest % shape[static_cast<int>(axis)], shape[static_cast<int>(axis)]);
    const auto half = static_cast<i64>(0.4 * static_cast<double>(width) * std::sqrt(std::max(left, 0.0)));
    u8* const first = mask.data<u8>() + row * width;
    std::fill_n(first, width, 0);
    std::fill_n(first + width / 2 - half, 2 * half, 1);
  }
  return mask;
}

template <class T, class Result = T>
auto smoothing(const Dims& shape, const std::vector<double>& sigma, Gaps gaps = Gaps::none,
               Layout layout = Layout::dense) {
  return [=](const Context& context) {
    const Array host = random_array(dtype_of<T>, shape);
    const bool has_head = gaps >= Gaps::nan_outside;
    const Array mask = has_head ? head_mask(shape) : Array();
    GaussianOptions options{.sigma = sigma};
    if (gaps == Gaps::one_nan_omitted || gaps == Gaps::nan_outside_omitted) options.nan = NanPolicy::omit;
    if (gaps == Gaps::speckled) {
      for (i64 i = 0; i < mask.size(); ++i) mask.data<u8>()[i] = random_bits(i) & 1;
    }
    if (gaps >= Gaps::masked) {
      options.mask = context.to_device(mask);
    } else if (has_head) {
      std::ranges::transform(
          host.elements<T>(), mask.elements<u8>(), host.data<T>(),
          [](T value, u8 is_inside) { return is_inside != 0 ? value : std::numeric_limits<T>::quiet_NaN(); });
    } else if (gaps != Gaps::none) {
      host.data<T>()[host.size() * 3 / 7] = std::numeric_limits<T>::quiet_NaN();
    }

    View data = context.to_device(host);
    View result = context.empty(dtype_of<Result>, shape);
    if (layout == Layout::cropped) {
      const View cropped = context.empty(host.dtype(), {shape[0], shape[1] + 2}).sliced(1, 1, shape[1] + 1);
      gaussian(context, data, cropped, {.sigma = {0}});
      data = cropped;
    }
    const Dims order = layout == Layout::fortran ? Dims{1, 0} : checked_axes({}, shape.size());
    return Trial{.bytes = host.nbytes() + result.nbytes(),
                 .run = [=] { gaussian(context, data.transposed(order), result.transposed(order), options); },
                 .is_right =
                     [=] {
                       return agrees<T, Result>(host, gaps >= Gaps::masked ? mask.data<u8>() : nullptr,
                                                context.to_host(result), sigma);
                     }};
  };
}

template <class T = f32>
auto image(double sigma, Gaps gaps = Gaps::none, Layout layout = Layout::dense) {
  return smoothing<T>({8192, 8192}, {sigma, sigma}, gaps, layout);
}

auto volume(i64 slices, double sigma) { return smoothing<f32>({slices, 512, 512}, {sigma, sigma, sigma}); }

auto brain(Gaps gaps) { return smoothing<f32>({182, 218, 182}, {2, 2, 2}, gaps); }

// The targets with gaps are 1.5 and 2.5 times what release 0.2.0 took without: 1.7 and 3.4 times the floor.
const Registration cases{
    {"gaussian/f32-sigma-1", Hardware::gpu, 2, 0, image(1)},
    {"gaussian/f32-sigma-2", Hardware::gpu, 2.5, 0, image(2)},
    {"gaussian/f32-sigma-4", Hardware::gpu, 4, 0, image(4)},
    {"gaussian/f32-sigma-8", Hardware::gpu, 2.5, 0, image(8)},
    {"gaussian/f32-sigma-32", Hardware::gpu, 2.5, 0, image(32)},
    {"gaussian/f32-sigma-128", Hardware::gpu, 2.5, 0, image(128)},
    {"gaussian/f64-sigma-8", Hardware::gpu, 7, 0, image<f64>(8)},
    {"gaussian/volume-sigma-2", Hardware::gpu, 4, 0, volume(512, 2)},
    {"gaussian/volume-sigma-8", Hardware::gpu, 5.5, 0, volume(512, 8)},
    {"gaussian/rgb-sigma-8", Hardware::gpu, 20, 0, smoothing<u8>({4320, 7680, 3}, {8, 8, 0})},
    {"gaussian/one-nan-sigma-2", Hardware::gpu, 2.55, 0, image(2, Gaps::one_nan)},
    {"gaussian/one-nan-sigma-8", Hardware::gpu, 5.1, 0, image(8, Gaps::one_nan)},
    {"gaussian/omit-sigma-2", Hardware::gpu, 4.25, 0, image(2, Gaps::one_nan_omitted)},
    {"gaussian/omit-sigma-8", Hardware::gpu, 8.5, 0, image(8, Gaps::one_nan_omitted)},
    {"gaussian/mask-sigma-2", Hardware::gpu, 4.25, 0, image(2, Gaps::masked)},
    {"gaussian/mask-sigma-8", Hardware::gpu, 8.5, 0, image(8, Gaps::masked)},
    {"gaussian/nan-outside-sigma-2", Hardware::gpu, 2.55, 0, image(2, Gaps::nan_outside)},
    {"gaussian/fortran-sigma-8", Hardware::gpu, 3.9, 0, image(8, Gaps::none, Layout::fortran)},
    {"gaussian/odd-sigma-8", Hardware::gpu, 3.9, 0, smoothing<f32>({8191, 8193}, {8, 8})},
    {"gaussian/cropped-sigma-8", Hardware::gpu, 3.9, 0, image(8, Gaps::none, Layout::cropped)},
    {"gaussian/small-u16-sigma-2", Hardware::gpu, 0, 0.03, smoothing<u16, f32>({2048, 2048}, {2, 2})},
    {"gaussian/small-sigma-10", Hardware::gpu, 0, 0.06, smoothing<f32>({2048, 2048}, {10, 10})},
    {"gaussian/fmri", Hardware::gpu, 2.8, 0, smoothing<f32>({400, 91, 109, 91}, {0, 1.3, 1.3, 1.3})},
    {"gaussian/speckle-mask-sigma-2", Hardware::gpu, 4.25, 0, image(2, Gaps::speckled)},
    {"gaussian/brain", Hardware::gpu, 0, 0, brain(Gaps::none)},
    {"gaussian/brain-nan-outside", Hardware::gpu, 0, 0, brain(Gaps::nan_outside)},
    {"gaussian/brain-mask", Hardware::gpu, 0, 0, brain(Gaps::masked)},
    {"gaussian/one-row-sigma-100", Hardware::gpu, 0, 0, smoothing<f32>({1 << 26}, {100})},
    {"gaussian/rows-of-two", Hardware::gpu, 0, 0, smoothing<f32>({1 << 25, 2}, {8, 8})},
    {"gaussian/9-columns", Hardware::gpu, 0, 0, smoothing<f32>({7456540, 9}, {2, 2})},
    {"gaussian/batch-of-64-squared", Hardware::gpu, 0, 0, smoothing<f32>({16384, 64, 64}, {0, 12, 12})},
    {"gaussian/f32-sigma-1", Hardware::cpu, 3, 0, image(1)},
    {"gaussian/f32-sigma-2", Hardware::cpu, 4, 0, image(2)},
    {"gaussian/f32-sigma-8", Hardware::cpu, 7, 0, image(8)},
    {"gaussian/f32-sigma-32", Hardware::cpu, 7, 0, image(32)},
    {"gaussian/volume-sigma-4", Hardware::cpu, 10, 0, volume(256, 4)},
    {"gaussian/brain", Hardware::cpu, 0, 0, brain(Gaps::none)},
    {"gaussian/brain-one-nan", Hardware::cpu, 0, 0, brain(Gaps::one_nan)},
    {"gaussian/brain-nan-outside", Hardware::cpu, 0, 0, brain(Gaps::nan_outside)},
    {"gaussian/brain-omit", Hardware::cpu, 0, 0, brain(Gaps::nan_outside_omitted)},
    {"gaussian/brain-mask", Hardware::cpu, 0, 0, brain(Gaps::masked)},
    {"gaussian/rgb-1080p-sigma-1", Hardware::cpu, 0, 0, smoothing<u8>({1080, 1920, 3}, {1, 1, 0})},
    {"gaussian/rgb-1080p-sigma-2", Hardware::cpu, 0, 0, smoothing<u8>({1080, 1920, 3}, {2, 2, 0})},
    {"gaussian/rows-sigma-8", Hardware::cpu, 0, 0, smoothing<f32>({4096, 4096}, {0, 8})},
    {"gaussian/rows-sigma-1100", Hardware::cpu, 0, 0, smoothing<f32>({4096, 4096}, {0, 1100})},
    {"gaussian/9-columns", Hardware::cpu, 0, 0, smoothing<f32>({1864135, 9}, {2, 2})},
    {"gaussian/batch-of-64-squared", Hardware::cpu, 0, 0, smoothing<f32>({4096, 64, 64}, {0, 12, 12})},
    {"gaussian/batch-of-28-squared", Hardware::cpu, 0, 0, smoothing<f32>({60000, 28, 28}, {0, 1, 1})},
};

}  // namespace
}  // namespace voxpace::bench
