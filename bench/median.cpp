#include "voxpace/median.hpp"

#include <algorithm>
#include <vector>

#include "bench/bench.hpp"
#include "bench/data.hpp"
#include "core/shape.hpp"

namespace voxpace::bench {
namespace {

/// Sorts the window at one place, with reflected borders.
template <class T>
T median_at(const View& input, const Dims& size, i64 place) {
  const Dims strides = dense_strides(input.shape());
  std::vector<T> window;
  for (i64 tap = 0; tap < element_count(size); ++tap) {
    i64 offset = 0;
    i64 rest = tap;
    for (int axis = 0; axis < input.rank(); ++axis) {
      const i64 length = input.shape()[axis];
      const i64 position = place / strides[axis] % length + rest % size[axis] - size[axis] / 2;
      offset += strides[axis] * std::min(std::max(position, -1 - position), 2 * length - 1 - position);
      rest /= size[axis];
    }
    window.push_back(input.data<const T>()[offset]);
  }
  std::ranges::sort(window);
  return window[window.size() / 2];
}

/// Noise over the type's whole range is the costliest data for large windows. Small ones take any in one
/// time.
template <class T>
auto median_of(const Dims& shape, const Dims& size) {
  return [=](const Context& context) {
    const Array host = random_array(dtype_of<T>, shape);
    const Array data = context.to_device(host);
    const Array out = context.empty(host.dtype(), shape);
    const auto is_right = [=] {
      constexpr u64 checked_places = 500;
      const Array results = context.to_host(out);
      for (u64 i = 0; i < checked_places; ++i) {
        const auto place = static_cast<i64>(random_bits(i) % static_cast<u64>(host.size()));
        if (results.data<T>()[place] != median_at<T>(host, size, place)) return false;
      }
      return true;
    };
    const Neighbourhood box{.size = {size.begin(), size.end()}};
    return Trial{.bytes = 2 * host.nbytes(),
                 .run = [=] { median_filter(context, data, out, box); },
                 .is_right = is_right};
  };
}

const Dims gpu_image{8192, 8192};
const Dims gpu_volume{512, 512, 512};
const Dims cpu_image{4096, 4096};
const Dims cpu_volume{256, 256, 256};

const Registration cases{
    {"median/u16-3x3", Hardware::gpu, 0, 0.15, median_of<u16>(gpu_image, {3, 3})},
    {"median/u16-5x5", Hardware::gpu, 0, 0.6, median_of<u16>(gpu_image, {5, 5})},
    {"median/u16-15x15", Hardware::gpu, 0, 20, median_of<u16>(gpu_image, {15, 15})},
    {"median/u16-51x51", Hardware::gpu, 0, 0, median_of<u16>({2048, 2048}, {51, 51})},
    {"median/u16-cube-3", Hardware::gpu, 0, 1.5, median_of<u16>(gpu_volume, {3, 3, 3})},
    {"median/u16-cube-5", Hardware::gpu, 0, 0, median_of<u16>(gpu_volume, {5, 5, 5})},
    {"median/f32-3x3", Hardware::gpu, 0, 0, median_of<f32>(gpu_image, {3, 3})},
    {"median/f32-15x15", Hardware::gpu, 0, 0, median_of<f32>(gpu_image, {15, 15})},
    {"median/rgb-3x3", Hardware::gpu, 0, 0, median_of<u8>({4320, 7680, 3}, {3, 3, 1})},
    {"median/u16-3x3", Hardware::cpu, 0, 0, median_of<u16>(cpu_image, {3, 3})},
    {"median/u16-5x5", Hardware::cpu, 0, 0, median_of<u16>(cpu_image, {5, 5})},
    {"median/u16-15x15", Hardware::cpu, 0, 0, median_of<u16>({2048, 2048}, {15, 15})},
    {"median/u16-cube-3", Hardware::cpu, 0, 0, median_of<u16>(cpu_volume, {3, 3, 3})},
    {"median/u16-cube-5", Hardware::cpu, 0, 0, median_of<u16>(cpu_volume, {5, 5, 5})},
};

}  // namespace
}  // namespace voxpace::bench
