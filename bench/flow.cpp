#include "voxpace/flow.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include "bench/bench.hpp"
#include "bench/data.hpp"
#include "bench/label_images.hpp"
#include "voxpace/gaussian.hpp"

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

/// A random scene with detail at several scales, as uint8.
Array scenery(const Dims& shape) {
  const Array noise = random_array(DType::float32, shape);
  Array scene = Array::zeros(DType::uint8, shape);
  for (const double sigma : {1.0, 3.0, 9.0}) {
    const Array smooth = gaussian(Context(), noise, {.sigma = {sigma, sigma, 0}});
    const auto gain = static_cast<f32>(150 * sigma);
    for (i64 i = 0; i < scene.size(); ++i)
      scene.data<u8>()[i] +=
          static_cast<u8>(std::clamp(40 + gain * (smooth.data<f32>()[i] - 0.5F), 0.F, 80.F));
  }
  return scene;
}

/// A camera pans over a scene in which discs move their own ways. Both frames have noise.
struct MovingDiscs {
  static constexpr i64 spacing = 120;
  static constexpr i64 disc_radius = 36;
  static constexpr i64 margin = 32;

  /// 0 for the background.
  static i32 object_at(i64 y, i64 x) {
    const i64 down = y % spacing - spacing / 2;
    const i64 across = x % spacing - spacing / 2;
    const bool is_in_disc = down * down + across * across <= disc_radius * disc_radius;
    return is_in_disc ? static_cast<i32>(1 + y / spacing * 100 + x / spacing) : 0;
  }

  static std::array<i64, 2> motion_of(i32 object) {
    const auto stray = [&](u64 axis) {
      return object == 0 ? 0 : static_cast<i64>(random_bits(object, axis) % 13) - 6;
    };
    return {14 + stray(0), 9 + stray(1)};
  }

  MovingDiscs(i64 rows, i64 columns, i64 channels)
      : a(DType::uint8, {rows, columns, channels}),
        b(DType::uint8, a.shape()),
        objects(DType::int32, {rows, columns}) {
    const Array scene = scenery({rows + margin, columns + margin, channels});
    const auto shown = [&](i64 y, i64 x, i64 sample, u64 frame) {
      const i64 at = ((y + margin) * (columns + margin) + x + margin) * channels + sample % channels;
      return static_cast<u8>(scene.data<u8>()[at] + random_bits(sample, frame) % 4);
    };
    for_ranges(a.size(), [&](i64 begin, i64 end) {
      for (i64 sample = begin; sample < end; ++sample) {
        const i64 y = sample / channels / columns;
        const i64 x = sample / channels % columns;
        // A disc stays within its own square.
        const i32 disc = object_at(y / spacing * spacing + spacing / 2, x / spacing * spacing + spacing / 2);
        const auto [disc_u, disc_v] = motion_of(disc);
        const auto [u, v] = motion_of(object_at(y - disc_v, x - disc_u) == disc ? disc : 0);
        a.data<u8>()[sample] = shown(y, x, sample, 1);
        b.data<u8>()[sample] = shown(y - v, x - u, sample, 2);
        if (sample % channels == 0) objects.data<i32>()[y * columns + x] = object_at(y, x);
      }
    });
  }

  /// Whether nine pixels in ten have their motion. The rest may be in segments that span two objects.
  bool is_found(const View& field) const {
    i64 right = 0;
    for (i64 pixel = 0; pixel < objects.size(); ++pixel) {
      const auto [u, v] = motion_of(objects.data<i32>()[pixel]);
      const f32* found = field.data<f32>() + 2 * pixel;
      right += std::hypot(found[0] - static_cast<f32>(u), found[1] - static_cast<f32>(v)) < 0.5 ? 1 : 0;
    }
    return 10 * right > 9 * objects.size();
  }

  Array a;
  Array b;
  Array objects;
};

enum class Segments : u8 { grid, superpixels, objects };

/// The range of motion is left to be found.
auto flow_of(i64 rows, i64 columns, i64 channels, Segments segments) {
  return [=](const Context& context) {
    const MovingDiscs scene(rows, columns, channels);
    const Array a = context.to_device(scene.a);
    const Array b = context.to_device(scene.b);
    const Array labels = context.to_device(segments == Segments::superpixels
                                               ? wavy_labels({rows, columns}, {rows / 10, columns / 10})
                                               : scene.objects);
    const bool is_grid = segments == Segments::grid;
    const auto flow = std::make_shared<SegmentFlow>();
    return Trial{
        .bytes = 2 * a.nbytes() + (is_grid ? 0 : labels.nbytes()) + rows * columns * 2 * i64{sizeof(f32)},
        .run = [=] { *flow = is_grid ? segment_flow(context, a, b) : segment_flow(context, a, b, labels); },
        .is_right = [=] { return scene.is_found(context.to_host(flow->field)); }};
  };
}

const Registration cases{
    {"segment_costs/u8-grey", Hardware::gpu, 0, 0.6, costs_of<u8>(1, wavy)},
    {"segment_costs/u8-colour", Hardware::gpu, 0, 0, costs_of<u8>(3, wavy)},
    {"segment_costs/u16-grey", Hardware::gpu, 0, 0, costs_of<u16>(1, wavy)},
    {"segment_costs/f32-grey", Hardware::gpu, 0, 0, costs_of<f32>(1, wavy)},
    {"segment_costs/u8-noisy-labels", Hardware::gpu, 0, 0, costs_of<u8>(1, noisy)},
    {"segment_flow/1080p-grid", Hardware::gpu, 0, 8, flow_of(height, width, 1, Segments::grid)},
    {"segment_flow/1080p-superpixels", Hardware::gpu, 0, 8, flow_of(height, width, 1, Segments::superpixels)},
    {"segment_flow/1080p-objects", Hardware::gpu, 0, 8, flow_of(height, width, 1, Segments::objects)},
    {"segment_flow/1080p-colour", Hardware::gpu, 0, 0, flow_of(height, width, 3, Segments::superpixels)},
    {"segment_flow/vga-colour", Hardware::gpu, 0, 0, flow_of(480, 640, 3, Segments::superpixels)},
    {"segment_costs/u8-grey", Hardware::cpu, 0, 0, costs_of<u8>(1, wavy)},
    {"segment_costs/f32-grey", Hardware::cpu, 0, 0, costs_of<f32>(1, wavy)},
    {"segment_flow/1080p-grid", Hardware::cpu, 0, 0, flow_of(height, width, 1, Segments::grid)},
    {"segment_flow/vga-colour", Hardware::cpu, 0, 1000, flow_of(480, 640, 3, Segments::superpixels)},
};

}  // namespace
}  // namespace voxpace::bench
