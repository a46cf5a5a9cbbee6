#include "voxpace/histogram.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <type_traits>

#include "bench/bench.hpp"
#include "bench/data.hpp"

namespace voxpace::bench {
namespace {

enum class Data : u8 {
  /// A noisy ground with an eighth of the samples brighter, in patches.
  cells,
  /// The same ground from a 16-bit camera, with patches that are up to 16 times brighter still.
  bright_cells,
  /// One sample in a thousand differs from the rest.
  flat,
  /// Noise over the whole range of an integer type, or from 0 to 1.
  noise,
};

template <class T>
Array image_of(Data data, const Dims& shape) {
  const Array image = random_array(dtype_of<T>, shape);
  if (data == Data::noise) return image;
  double unit = 1;
  if (sizeof(T) == 1) unit = 0.06;
  if (std::is_same_v<T, i32>) unit = 64;
  for_ranges(image.size(), [&, samples = image.data<T>()](i64 begin, i64 end) {
    for (i64 i = begin; i < end; ++i) {
      const u64 bits = random_bits(i);
      const double bell =
          static_cast<double>((bits & 0xfffff) + (bits >> 20 & 0xfffff) + (bits >> 44)) / 0x300000;
      const double gain =
          data == Data::bright_cells ? static_cast<double>(1 + random_bits(i / 16, 2) % 16) : 1;
      const double cell = random_bits(i / 16, 1) % 8 == 0 ? gain * (1000 + 3000 * bell) : 200 + 200 * bell;
      samples[i] = static_cast<T>(unit * (data == Data::flat && bits % 1000 != 0 ? 300 : cell));
    }
  });
  return image;
}

/// The result is checked against that of the CPU, whose own tests compare it with references.
template <class T, class Call>
auto measuring(Data data, const Dims& shape, Call call) {
  return [=](const Context& context) {
    const Array host = image_of<T>(data, shape);
    const Array image = context.to_device(host);
    const auto found = std::make_shared<Array>();
    return Trial{.bytes = host.nbytes(),
                 .run = [=] { *found = call(context, image); },
                 .is_right =
                     [=] {
                       const Array actual = context.to_host(*found);
                       const Array expected = call(Context({.device = "cpu"}), host);
                       return std::equal(actual.bytes(), actual.bytes() + actual.nbytes(), expected.bytes());
                     }};
  };
}

template <class T>
auto threshold_by(ThresholdMethod method, Data data, const Dims& shape) {
  return measuring<T>(data, shape, [=](const Context& context, const View& image) {
    Array level(DType::float64, {});
    *level.data<f64>() = to_double(threshold(context, image, {.method = method}));
    return level;
  });
}

template <class T>
auto otsu(Data data, const Dims& shape) {
  return threshold_by<T>(ThresholdMethod::otsu, data, shape);
}

template <class T>
auto counts(Data data, const Dims& shape) {
  return measuring<T>(data, shape, [](const Context& context, const View& image) {
    return histogram(context, image).counts;
  });
}

template <class T>
auto two_quantiles(Data data, const Dims& shape) {
  return measuring<T>(data, shape, [](const Context& context, const View& image) {
    return quantiles(context, image, {0.01, 0.998});
  });
}

const Dims plane{8192, 8192};
const Dims volume{512, 512, 512};
const Dims small_plane{4096, 4096};

const Registration cases{
    {"threshold/f32", Hardware::gpu, 0, 0.2, otsu<f32>(Data::cells, plane)},
    {"threshold/f32-3d", Hardware::gpu, 0, 0.35, otsu<f32>(Data::cells, volume)},
    {"threshold/f32-flat", Hardware::gpu, 0, 0.2, otsu<f32>(Data::flat, plane)},
    {"threshold/u16", Hardware::gpu, 0, 0, otsu<u16>(Data::cells, plane)},
    {"threshold/u16-bright", Hardware::gpu, 0, 0, otsu<u16>(Data::bright_cells, plane)},
    {"threshold/u16-noise", Hardware::gpu, 0, 0, otsu<u16>(Data::noise, plane)},
    {"threshold/i32-wide", Hardware::gpu, 0, 0, otsu<i32>(Data::cells, plane)},
    {"threshold/li-f32", Hardware::gpu, 0, 0, threshold_by<f32>(ThresholdMethod::li, Data::cells, plane)},
    {"quantiles/f32", Hardware::gpu, 0, 0.3, two_quantiles<f32>(Data::cells, plane)},
    {"quantiles/f32-3d", Hardware::gpu, 0, 0.55, two_quantiles<f32>(Data::cells, volume)},
    {"quantiles/f32-flat", Hardware::gpu, 0, 0.3, two_quantiles<f32>(Data::flat, plane)},
    {"quantiles/f64", Hardware::gpu, 0, 0, two_quantiles<f64>(Data::cells, plane)},
    {"histogram/u8", Hardware::gpu, 0, 0, counts<u8>(Data::cells, plane)},
    {"threshold/f32", Hardware::cpu, 0, 0, otsu<f32>(Data::cells, small_plane)},
    {"threshold/f32-flat", Hardware::cpu, 0, 0, otsu<f32>(Data::flat, small_plane)},
    {"threshold/u16", Hardware::cpu, 0, 0, otsu<u16>(Data::cells, small_plane)},
    {"threshold/i32-wide", Hardware::cpu, 0, 0, otsu<i32>(Data::cells, small_plane)},
    {"threshold/li-f32", Hardware::cpu, 0, 0,
     threshold_by<f32>(ThresholdMethod::li, Data::cells, small_plane)},
    {"quantiles/f32", Hardware::cpu, 0, 0, two_quantiles<f32>(Data::cells, small_plane)},
    {"histogram/u8", Hardware::cpu, 0, 0, counts<u8>(Data::cells, small_plane)},
};

}  // namespace
}  // namespace voxpace::bench
