#include "voxpace/minmax.hpp"

#include <algorithm>

#include "bench/bench.hpp"
#include "bench/data.hpp"

namespace voxpace::bench {
namespace {

constexpr int along_rows = 1;
constexpr int along_columns = 0;

/// Compares lines spread over the array with a plain loop.
template <class T>
bool agrees(const View& host, int axis, const View& lows, const View& highs) {
  constexpr i64 lines_checked = 251;
  for (i64 index = lows.size() - 1; index >= 0; index -= ceil_div(lows.size(), lines_checked)) {
    const View line = host.indexed(1 - axis, index);
    const i64 step = line.strides()[0] / i64{sizeof(T)};
    T low = *line.data<T>();
    T high = low;
    for (i64 i = 0; i < line.size(); ++i) {
      low = std::min(low, line.data<T>()[i * step]);
      high = std::max(high, line.data<T>()[i * step]);
    }
    if (lows.data<T>()[index] != low || highs.data<T>()[index] != high) return false;
  }
  return true;
}

template <class T>
auto lines_of(i64 rows, i64 columns, int axis) {
  return [=](const Context& context) {
    const Array host = random_array(dtype_of<T>, {rows, columns});
    const Array data = context.to_device(host);
    const Dims shape{host.shape()[1 - axis]};
    const Array lows = context.empty(host.dtype(), shape);
    const Array highs = context.empty(host.dtype(), shape);
    return Trial{
        .bytes = host.nbytes() + 2 * lows.nbytes(),
        .run = [=] { minmax(context, data, {lows, highs}, {.axes = {axis}}); },
        .is_right = [=] { return agrees<T>(host, axis, context.to_host(lows), context.to_host(highs)); }};
  };
}

/// The projections of a stack, and the plane that each comes from.
Trial projections(const Context& context) {
  const Array host = random_array(DType::uint16, {100, 2048 * 2048});
  const Array data = context.to_device(host);
  const auto plane = [&](DType dtype) { return context.empty(dtype, {host.shape()[1]}); };
  const Extremes out{plane(DType::uint16), plane(DType::uint16), plane(DType::int64), plane(DType::int64)};
  const auto is_right = [=] {
    const Array highs = context.to_host(out.max);
    const Array planes = context.to_host(out.argmax);
    for (i64 i = 0; i < highs.size(); i += 997) {
      if (host.data<u16>()[planes.data<i64>()[i] * highs.size() + i] != highs.data<u16>()[i]) return false;
    }
    return agrees<u16>(host, along_columns, context.to_host(out.min), highs);
  };
  return {.bytes = host.nbytes() + 2 * (out.min.nbytes() + out.argmin.nbytes()),
          .run =
              [=] {
                minmax(context, data, {out.min, out.max, out.argmin, out.argmax},
                       {.axes = {0}, .positions = true});
              },
          .is_right = is_right};
}

const Registration cases{
    {"minmax/f32-rows", Hardware::gpu, 1.05, 0, lines_of<f32>(16384, 16384, along_rows)},
    {"minmax/f32-columns", Hardware::gpu, 1.05, 0, lines_of<f32>(16384, 16384, along_columns)},
    {"minmax/u8-rows", Hardware::gpu, 1.15, 0, lines_of<u8>(32768, 32768, along_rows)},
    {"minmax/i16-columns", Hardware::gpu, 1.15, 0, lines_of<i16>(32768, 16384, along_columns)},
    {"minmax/f32-short-rows", Hardware::gpu, 1.2, 0, lines_of<f32>(1 << 24, 16, along_rows)},
    {"minmax/f32-long-rows", Hardware::gpu, 1.05, 0, lines_of<f32>(4, 1 << 26, along_rows)},
    {"minmax/u8-three-columns", Hardware::gpu, 1.3, 0, lines_of<u8>(1 << 28, 3, along_columns)},
    {"minmax/u8-odd-columns", Hardware::gpu, 0, 0.045, lines_of<u8>(8191, 8193, along_columns)},
    {"minmax/u16-positions", Hardware::gpu, 0, 0.4, projections},
    {"minmax/u8-channels", Hardware::gpu, 0, 0, lines_of<u8>(1 << 26, 3, along_rows)},
    {"minmax/latency", Hardware::gpu, 0, 0.025, lines_of<f32>(512, 512, along_rows)},
    {"minmax/f32-rows", Hardware::cpu, 1.3, 0, lines_of<f32>(8192, 8192, along_rows)},
    {"minmax/f32-columns", Hardware::cpu, 1.3, 0, lines_of<f32>(8192, 8192, along_columns)},
    {"minmax/u8-rows", Hardware::cpu, 1.3, 0, lines_of<u8>(8192, 32768, along_rows)},
    {"minmax/f32-short-rows", Hardware::cpu, 2.5, 0, lines_of<f32>(1 << 22, 16, along_rows)},
    // Ten times the time for each sample of the large images above, at their targets.
    {"minmax/u8-channels", Hardware::cpu, 7.8, 0, lines_of<u8>(1 << 24, 3, along_rows)},
    {"minmax/f32-channels", Hardware::cpu, 7.8, 0, lines_of<f32>(1 << 24, 3, along_rows)},
};

}  // namespace
}  // namespace voxpace::bench
