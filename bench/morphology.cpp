#include "voxpace/morphology.hpp"

#include <algorithm>
#include <limits>

#include "bench/bench.hpp"
#include "bench/data.hpp"
#include "core/shape.hpp"

namespace voxpace::bench {
namespace {

/// The greatest sample in a cube or a ball. Its part beyond a reflected border adds nothing.
template <class T>
T greatest_near(const View& samples, const Dims& centre, i64 reach, bool is_ball) {
  const Dims strides = dense_strides(samples.shape());
  const auto search = [&](const auto& self, int axis, i64 index, i64 squared) -> T {
    T greatest = std::numeric_limits<T>::lowest();
    if (is_ball && squared > reach * reach) return greatest;
    if (axis == samples.rank()) return samples.data<T>()[index];
    const i64 end = std::min(centre[axis] + reach + 1, samples.shape()[axis]);
    for (i64 at = std::max<i64>(centre[axis] - reach, 0); at < end; ++at) {
      const i64 step = at - centre[axis];
      greatest = std::max(greatest, self(self, axis + 1, index + at * strides[axis], squared + step * step));
    }
    return greatest;
  };
  return search(search, 0, 0, 0);
}

/// Compares the two far corners and some random elements.
template <class T>
bool agrees(const View& input, const View& result, i64 reach, bool is_ball) {
  constexpr i64 elements_checked = 40;
  const Dims strides = dense_strides(input.shape());
  for (i64 i = 0; i < elements_checked; ++i) {
    const auto index = i < 2 ? i * (input.size() - 1) : static_cast<i64>(random_bits(i) % input.size());
    Dims place;
    for (int axis = 0; axis < input.rank(); ++axis)
      place.push_back(index / strides[axis] % input.shape()[axis]);
    if (result.data<T>()[index] != greatest_near<T>(input, place, reach, is_ball)) return false;
  }
  return true;
}

/// About one in a hundred is true.
Array sparse_mask(const Dims& shape) {
  const Array bytes = random_array(DType::uint8, shape);
  for_ranges(bytes.size(), [&](i64 begin, i64 end) {
    for (u8& byte : bytes.elements<u8>().subspan(begin, end - begin)) byte = byte < 3 ? 1 : 0;
  });
  return bytes.sharing(bytes.with_layout(DType::boolean, shape, bytes.strides()));
}

template <class T>
auto maximum(const Dims& shape, i64 reach, bool is_ball) {
  return [=](const Context& context) {
    const Array host = std::is_same_v<T, bool> ? sparse_mask(shape) : random_array(dtype_of<T>, shape);
    const Array data = context.to_device(host);
    const Array result = context.empty(host.dtype(), shape);
    const Neighbourhood neighbourhood = is_ball ? Neighbourhood{.radius = {static_cast<double>(reach)}}
                                                : Neighbourhood{.size = {2 * reach + 1}};
    return Trial{.bytes = 2 * host.nbytes(),
                 .run = [=] { maximum_filter(context, data, result, neighbourhood); },
                 .is_right = [=] { return agrees<T>(host, context.to_host(result), reach, is_ball); }};
  };
}

template <class T>
auto box(const Dims& shape, i64 size) {
  return maximum<T>(shape, size / 2, false);
}

template <class T>
auto ball(const Dims& shape, i64 radius) {
  return maximum<T>(shape, radius, true);
}

const Dims image{8192, 8192};
const Dims volume{512, 512, 512};
const Dims cpu_image{4096, 4096};
const Dims cpu_volume{256, 256, 256};

const Registration cases{
    {"maximum/f32-size-3", Hardware::gpu, 0, 0.2, box<f32>(image, 3)},
    {"maximum/f32-size-15", Hardware::gpu, 0, 0, box<f32>(image, 15)},
    {"maximum/f32-size-51", Hardware::gpu, 0, 0.4, box<f32>(image, 51)},
    {"maximum/f32-size-501", Hardware::gpu, 0, 0, box<f32>(image, 501)},
    {"maximum/volume-size-3", Hardware::gpu, 0, 0.45, box<f32>(volume, 3)},
    {"maximum/volume-size-51", Hardware::gpu, 0, 1.0, box<f32>(volume, 51)},
    {"maximum/u16-radius-5", Hardware::gpu, 0, 0.35, ball<u16>(image, 5)},
    {"maximum/u16-radius-25", Hardware::gpu, 0, 2, ball<u16>(image, 25)},
    {"maximum/volume-radius-5", Hardware::gpu, 0, 0, ball<u16>(volume, 5)},
    {"maximum/u8-odd-width", Hardware::gpu, 0, 0, box<u8>({8191, 8193}, 5)},
    {"maximum/f32-odd-width", Hardware::gpu, 0, 0, box<f32>({8191, 8193}, 51)},
    {"maximum/bool-radius-5", Hardware::gpu, 0, 0, ball<bool>(image, 5)},
    {"maximum/u16-size-3", Hardware::cpu, 0, 0, box<u16>(cpu_image, 3)},
    {"maximum/u16-size-15", Hardware::cpu, 0, 0, box<u16>(cpu_image, 15)},
    {"maximum/u16-size-51", Hardware::cpu, 0, 0, box<u16>(cpu_image, 51)},
    {"maximum/u16-size-501", Hardware::cpu, 0, 0, box<u16>(cpu_image, 501)},
    {"maximum/volume-size-3", Hardware::cpu, 0, 0, box<u16>(cpu_volume, 3)},
    {"maximum/volume-size-51", Hardware::cpu, 0, 0, box<u16>(cpu_volume, 51)},
    {"maximum/u16-radius-5", Hardware::cpu, 0, 0, ball<u16>(cpu_image, 5)},
    {"maximum/u16-radius-25", Hardware::cpu, 0, 0, ball<u16>(cpu_image, 25)},
    {"maximum/volume-radius-5", Hardware::cpu, 0, 0, ball<u16>(cpu_volume, 5)},
    {"maximum/bool-radius-5", Hardware::cpu, 0, 0, ball<bool>(cpu_image, 5)},
};

}  // namespace
}  // namespace voxpace::bench
