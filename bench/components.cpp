#include "voxpace/components.hpp"

#include <algorithm>
#include <atomic>
#include <memory>

#include "bench/bench.hpp"
#include "bench/blobs.hpp"
#include "bench/data.hpp"
#include "core/shape.hpp"

namespace voxpace::bench {
namespace {

using Maker = std::function<Array(const Context&, const Dims&)>;

Array some_blobs(const Context& context, const Dims& shape) { return blobs(context, shape); }
Array some_speckle(const Context& context, const Dims& shape) { return speckle(context, shape); }

Array fortran_blobs(const Context& context, const Dims& shape) {
  const Array mask = blobs(context, shape);
  Dims order = checked_axes({}, shape.size());
  std::ranges::reverse(order);
  return mask.sharing(mask.transposed(order));
}

Array labelled_blobs(const Context& context, const Dims& shape) {
  return label(context, blobs(context, shape)).labels;
}

Maker drawn(bool (*is_set)(i64 y, i64 x, i64 size)) {
  return [=](const Context& context, const Dims& shape) {
    const Array mask(DType::boolean, shape);
    const i64 size = shape[0];
    for_ranges(size, [&](i64 begin, i64 end) {
      for (i64 y = begin; y < end; ++y) {
        for (i64 x = 0; x < size; ++x) mask.data<bool>()[y * size + x] = is_set(y, x, size);
      }
    });
    return context.to_device(mask);
  };
}

const Maker spiral = drawn([](i64 y, i64 x, i64 size) {
  const i64 ring = std::min({x, y, size - 1 - x, size - 1 - y});
  return (ring % 2 == 0) != (x == ring && y == ring + 1);
});
const Maker checkerboard = drawn([](i64 y, i64 x, i64 /*size*/) { return (x + y) % 2 == 0; });

/// Whether two dense arrays in one memory order have the same bytes.
bool has_same_bytes(const Context& context, const View& found, const View& expected) {
  const Array on_host = context.to_host(found.with_layout(DType::uint8, {found.nbytes()}, {1}));
  std::atomic<bool> is_same = true;
  for_ranges(on_host.size(), [&](i64 begin, i64 end) {
    if (!std::equal(on_host.bytes() + begin, on_host.bytes() + end, expected.bytes() + begin))
      is_same = false;
  });
  return is_same;
}

/// The result is checked against the CPU path's, which the tests compare with a flood fill.
auto timing(const Maker& make, const Dims& shape, DType result_dtype,
            const std::function<Array(const Context&, const View&)>& operation) {
  return [=](const Context& context) {
    const Array input = make(context, shape);
    const auto result = std::make_shared<Array>();
    return Trial{.bytes = input.nbytes() + input.size() * size_of(result_dtype),
                 .run = [=] { *result = operation(context, input); },
                 .is_right =
                     [=] {
                       const Context cpu({.device = "cpu"});
                       const Array copy = host_array(input.dtype(), input.shape(), memory_order(input));
                       context.copy(input, copy);
                       return has_same_bytes(context, *result, operation(cpu, copy));
                     },
                 .set_up = [=] { *result = {}; }};
  };
}

auto labelling(const Maker& make, const Dims& shape, const LabelOptions& options = {}) {
  return timing(make, shape, DType::int32, [=](const Context& context, const View& input) {
    return label(context, input, options).labels;
  });
}

auto filling(const Dims& shape) {
  return timing(some_blobs, shape, DType::boolean,
                [](const Context& context, const View& mask) { return fill_holes(context, mask); });
}

const Dims image{8192, 8192};
const Dims volume{512, 512, 512};
const Dims cpu_image{4096, 4096};
const Dims cpu_volume{256, 256, 256};

const Registration cases{
    {"label/blobs-2d", Hardware::gpu, 0, 0.35, labelling(some_blobs, image)},
    {"label/blobs-3d", Hardware::gpu, 0, 0.75, labelling(some_blobs, volume)},
    {"label/speckle-2d", Hardware::gpu, 0, 1.0, labelling(some_speckle, image)},
    {"label/speckle-3d", Hardware::gpu, 0, 4, labelling(some_speckle, volume)},
    {"label/all-neighbours-2d", Hardware::gpu, 0, 0.45, labelling(some_blobs, image, {.connectivity = 2})},
    {"label/all-neighbours-3d", Hardware::gpu, 0, 1.1, labelling(some_blobs, volume, {.connectivity = 3})},
    {"label/spiral", Hardware::gpu, 0, 0, labelling(spiral, image)},
    {"label/checkerboard", Hardware::gpu, 0, 0, labelling(checkerboard, image, {.connectivity = 2})},
    {"label/fortran-3d", Hardware::gpu, 0, 0, labelling(fortran_blobs, volume)},
    {"label/by-value-2d", Hardware::gpu, 0, 0, labelling(labelled_blobs, image, {.by_value = true})},
    {"fill_holes/blobs-2d", Hardware::gpu, 0, 0.5, filling(image)},
    {"fill_holes/blobs-3d", Hardware::gpu, 0, 1.5, filling(volume)},
    {"label/blobs-2d", Hardware::cpu, 0, 0, labelling(some_blobs, cpu_image)},
    {"label/blobs-3d", Hardware::cpu, 0, 0, labelling(some_blobs, cpu_volume)},
    {"label/speckle-3d", Hardware::cpu, 0, 0, labelling(some_speckle, cpu_volume)},
    {"fill_holes/blobs-2d", Hardware::cpu, 0, 0, filling(cpu_image)},
    {"fill_holes/blobs-3d", Hardware::cpu, 0, 0, filling(cpu_volume)},
};

}  // namespace
}  // namespace voxpace::bench
