#include "voxpace/flow.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

#include "bench/bench.hpp"
#include "bench/data.hpp"
#include "bench/label_images.hpp"

namespace voxpace::bench {
namespace {

constexpr i64 height = 1080;
constexpr i64 width = 1920;
constexpr i64 radius = 7;
constexpr i64 window = 2 * radius + 1;

Array wavy() { return wavy_labels({height, width}, {34, 60}); }
Array noisy() { return noisy_labels({height, width}, 2040); }

/// Compares every segment's costs along the window's diagonal with a plain loop.
template <class T, class Cost>
bool agrees(const View& a, const View& b, const View& labels, const View& costs) {
  const i64 channels = a.shape()[2];
  for (i64 shift = -radius; shift <= radius; ++shift) {
    std::vector<double> sums(costs.shape()[0]);
    for (i64 i = 0; i < a.size(); ++i) {
      const i64 pixel = i / channels;
      const i64 y = std::clamp<i64>(pixel / width + shift, 0, height - 1);
      const i64 x = std::clamp<i64>(pixel % width - shift, 0, width - 1);
      const double theirs = b.data<T>()[(y * width + x) * channels + i % channels];
      sums[labels.data<i32>()[pixel]] += std::abs(a.data<T>()[i] - theirs);
    }
    for (i64 row = 0; row < std::ssize(sums); ++row) {
      const Cost found = costs.data<Cost>()[(row * window + radius + shift) * window + radius - shift];
      if (!(std::abs(static_cast<double>(found) - sums[row]) <= 1e-12 * sums[row])) return false;
    }
  }
  return true;
}

template <class T>
auto costs_of(i64 channels, Array (*make_labels)()) {
  using Cost = std::conditional_t<std::is_floating_point_v<T>, f64, i64>;
  return [=](const Context& context) {
    const Array host_a = random_array(dtype_of<T>, {height, width, channels}, 1);
    const Array host_b = random_array(dtype_of<T>, {height, width, channels}, 2);
    const Array host_labels = make_labels();
    const Array a = context.to_device(host_a);
    const Array b = context.to_device(host_b);
    const Array labels = context.to_device(host_labels);
    const Array costs = context.empty(dtype_of<Cost>, {2040, window, window});
    return Trial{
        .bytes = 2 * a.nbytes() + labels.nbytes() + costs.nbytes(),
        .run = [=] { segment_costs(context, a, b, labels, costs, {.radius = radius}); },
        .is_right = [=] { return agrees<T, Cost>(host_a, host_b, host_labels, context.to_host(costs)); }};
  };
}

/// Two views of one random scene, as large as a Middlebury pair, with the range of motion left to be found.
Trial flow_of_a_shift(const Context& context) {
  static constexpr i64 rows = 480;
  static constexpr i64 columns = 640;
  static constexpr i64 u = 21;
  static constexpr i64 v = 9;
  const Array scene = random_array(DType::uint8, {rows + v, columns + u, 3});
  const Array a = context.to_device(scene.sliced(0, v, rows + v).sliced(1, u, columns + u));
  const Array b = context.to_device(scene.sliced(0, 0, rows).sliced(1, 0, columns));
  const Array labels = context.to_device(wavy_labels({rows, columns}, {48, 64}));
  const auto flow = std::make_shared<SegmentFlow>();
  return {.bytes = 2 * a.nbytes() + labels.nbytes() + rows * columns * 2 * i64{sizeof(f32)},
          .run = [=] { *flow = segment_flow(context, a, b, labels); },
          .is_right =
              [=] {
                const Array field = context.to_host(flow->field);
                double error = 0;
                for (i64 i = 0; i < field.size(); i += 2)
                  error += std::hypot(field.data<f32>()[i] - u, field.data<f32>()[i + 1] - v);
                return error < 0.1 * rows * columns;
              }};
}

const Registration cases{
    {"segment_costs/u8-grey", Hardware::gpu, 0, 0.6, costs_of<u8>(1, wavy)},
    {"segment_costs/u8-colour", Hardware::gpu, 0, 0, costs_of<u8>(3, wavy)},
    {"segment_costs/u16-grey", Hardware::gpu, 0, 0, costs_of<u16>(1, wavy)},
    {"segment_costs/f32-grey", Hardware::gpu, 0, 0, costs_of<f32>(1, wavy)},
    {"segment_costs/u8-noisy-labels", Hardware::gpu, 0, 0, costs_of<u8>(1, noisy)},
    {"segment_flow/vga-colour", Hardware::gpu, 0, 0, flow_of_a_shift},
    {"segment_costs/u8-grey", Hardware::cpu, 0, 0, costs_of<u8>(1, wavy)},
    {"segment_costs/f32-grey", Hardware::cpu, 0, 0, costs_of<f32>(1, wavy)},
    {"segment_flow/vga-colour", Hardware::cpu, 0, 1000, flow_of_a_shift},
};

}  // namespace
}  // namespace voxpace::bench
