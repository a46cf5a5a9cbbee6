#include "voxpace/distance.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "bench/bench.hpp"
#include "bench/blobs.hpp"
#include "bench/data.hpp"
#include "core/shape.hpp"

namespace voxpace::bench {
namespace {

using MaskMaker = Array (*)(const Context&, const Dims&, u64 seed);

Array rare_zeros(const Context& context, const Dims& shape, u64 seed) {
  const Array mask(DType::boolean, shape);
  for_ranges(mask.size(),
             [&](i64 begin, i64 end) { std::fill(mask.data<u8>() + begin, mask.data<u8>() + end, 1); });
  for (i64 i = 0; i < mask.size() / 1'000'000; ++i) mask.data<u8>()[random_bits(i, seed) % mask.size()] = 0;
  return context.to_device(mask);
}

/// The largest that fits. At its centre, every zero of its surface is a candidate.
Array ball(const Context& context, const Dims& shape, u64 /*seed*/) {
  const Array mask(DType::boolean, shape);
  const i64 width = shape.back();
  for_ranges(mask.size() / width, [&](i64 begin, i64 end) {
    for (i64 row = begin; row < end; ++row) {
      i64 room = (width / 2 - 1) * (width / 2 - 1);
      for (i64 axis = 1, rest = row; axis < shape.size(); ++axis, rest /= width)
        room -= (rest % width - width / 2) * (rest % width - width / 2);
      for (i64 x = 0; x < width; ++x)
        mask.data<bool>()[row * width + x] = (x - width / 2) * (x - width / 2) < room;
    }
  });
  return context.to_device(mask);
}

/// Calls `visit(index, squared distance)` for the samples up to `radius` from one, along each axis of a cube.
template <class Visitor>
void for_neighbours(const Dims& shape, i64 centre, i64 radius, const Visitor& visit, int axis = 0,
                    i64 squared = 0) {
  if (axis == shape.size()) {
    visit(centre, squared);
    return;
  }
  const i64 stride = dense_strides(shape)[axis];
  const i64 at = centre / stride % shape[axis];
  for (i64 gap = -std::min(radius, at); gap <= std::min(radius, shape[axis] - 1 - at); ++gap)
    for_neighbours(shape, centre + gap * stride, radius, visit, axis + 1, squared + gap * gap);
}

/// Searches around random samples, until so many neighbours have been seen.
constexpr i64 checked_neighbours = 1 << 24;

bool are_distances(const View& found, const View& mask) {
  for (i64 trial = 0, seen = 0; seen < checked_neighbours; ++trial, seen += 100) {
    const auto index = static_cast<i64>(random_bits(trial) % mask.size());
    const f32 distance = found.data<f32>()[index];
    if (!(distance >= 0 && distance < static_cast<f32>(mask.size()))) return false;
    i64 least = std::numeric_limits<i64>::max();
    for_neighbours(mask.shape(), index, static_cast<i64>(distance), [&](i64 other, i64 squared) {
      if (mask.data<u8>()[other] == 0) least = std::min(least, squared);
      ++seen;
    });
    if (std::abs(std::sqrt(least) - distance) > 5e-7 * distance) return false;
  }
  return true;
}

bool are_expanded(const View& found, const View& labels, i64 reach) {
  for (i64 trial = 0, seen = 0; seen < checked_neighbours; ++trial) {
    const auto index = static_cast<i64>(random_bits(trial) % labels.size());
    std::pair<i64, i32> least{reach * reach + 1, 0};
    for_neighbours(labels.shape(), index, reach, [&](i64 other, i64 squared) {
      if (const i32 label = labels.data<i32>()[other]) least = std::min(least, {squared, label});
      ++seen;
    });
    if (found.data<i32>()[index] != least.second) return false;
  }
  return true;
}

auto distances(MaskMaker make, const Dims& shape) {
  return [=](const Context& context) {
    const Array mask = make(context, shape, 0);
    const Array out = context.empty(DType::float32, shape);
    return Trial{.bytes = mask.nbytes() + out.nbytes(),
                 .run = [=] { distance(context, mask, out); },
                 .is_right = [=] { return are_distances(context.to_host(out), context.to_host(mask)); }};
  };
}

auto expansion(const Dims& shape, i64 reach) {
  return [=](const Context& context) {
    const Array mask = context.to_host(blobs(context, shape));
    const Array host(DType::int32, shape);
    for_ranges(host.size(), [&](i64 begin, i64 end) {
      for (i64 i = begin; i < end; ++i)
        host.data<i32>()[i] = mask.data<u8>()[i] * static_cast<i32>(i / 64 + 1);
    });
    const Array labels = context.to_device(host);
    const Array out = context.empty(DType::int32, shape);
    return Trial{.bytes = labels.nbytes() + out.nbytes(),
                 .run = [=] { expand_labels(context, labels, out, static_cast<double>(reach)); },
                 .is_right = [=] { return are_expanded(context.to_host(out), host, reach); }};
  };
}

const Registration cases{
    {"distance/blobs-2d", Hardware::gpu, 0, 0.45, distances(blobs, {8192, 8192})},
    {"distance/blobs-3d", Hardware::gpu, 0, 1.1, distances(blobs, {512, 512, 512})},
    {"distance/rare-zeros-2d", Hardware::gpu, 0, 2.2, distances(rare_zeros, {8192, 8192})},
    {"distance/rare-zeros-3d", Hardware::gpu, 0, 3, distances(rare_zeros, {512, 512, 512})},
    {"distance/ball-2d", Hardware::gpu, 0, 0, distances(ball, {8192, 8192})},
    {"distance/ball-3d", Hardware::gpu, 0, 0, distances(ball, {512, 512, 512})},
    {"expand_labels/blobs-2d", Hardware::gpu, 0, 0, expansion({8192, 8192}, 10)},
    {"expand_labels/blobs-3d", Hardware::gpu, 0, 0, expansion({512, 512, 512}, 5)},
    {"distance/blobs-2d", Hardware::cpu, 0, 0, distances(blobs, {4096, 4096})},
    {"distance/blobs-3d", Hardware::cpu, 0, 0, distances(blobs, {256, 256, 256})},
    {"distance/rare-zeros-2d", Hardware::cpu, 0, 0, distances(rare_zeros, {4096, 4096})},
    {"distance/rare-zeros-3d", Hardware::cpu, 0, 0, distances(rare_zeros, {256, 256, 256})},
    {"distance/ball-2d", Hardware::cpu, 0, 0, distances(ball, {4096, 4096})},
    {"distance/ball-3d", Hardware::cpu, 0, 0, distances(ball, {256, 256, 256})},
    {"expand_labels/blobs-2d", Hardware::cpu, 0, 0, expansion({4096, 4096}, 10)},
    {"expand_labels/blobs-3d", Hardware::cpu, 0, 0, expansion({256, 256, 256}, 5)},
};

}  // namespace
}  // namespace voxpace::bench
