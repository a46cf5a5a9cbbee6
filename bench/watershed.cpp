#include "voxpace/watershed.hpp"

#include <algorithm>
#include <memory>
#include <numeric>

#include "bench/bench.hpp"
#include "bench/blobs.hpp"
#include "core/shape.hpp"
#include "voxpace/distance.hpp"
#include "voxpace/peaks.hpp"

namespace voxpace::bench {
namespace {

Array markers_at_peaks(const Context& context, const View& depth) {
  const Array places = context.to_host(peaks(context, depth, {.min_distance = {5}}));
  const Array markers = Array::zeros(DType::int32, depth.shape());
  const Dims strides = dense_strides(depth.shape());
  for (i32 row = 0; row < places.shape()[0]; ++row) {
    const i64* const place = places.data<i64>() + i64{row} * depth.rank();
    markers.data<i32>()[std::inner_product(strides.begin(), strides.end(), place, i64{0})] = row + 1;
  }
  return context.to_device(markers);
}

/// Without the mask, the blobs' labels also divide the flat ground between them.
auto splitting_blobs(const Dims& shape, bool is_masked) {
  return [=](const Context& context) {
    const Array mask = blobs(context, shape);
    const Array depth = distance(context, mask);
    const Array markers = markers_at_peaks(context, depth);
    WatershedOptions options{.descending = true};
    if (is_masked) options.mask = mask;
    const auto labels = std::make_shared<Array>();
    return Trial{.bytes = depth.nbytes() + 2 * markers.nbytes() + (is_masked ? mask.nbytes() : 0),
                 .run = [=] { *labels = watershed(context, depth, markers, options); },
                 .is_right =
                     [=] {
                       // The tests compare the CPU's labels with those of one queue.
                       const Array expected = watershed(Context({.device = "cpu"}), depth, markers, options);
                       return std::ranges::equal(context.to_host(*labels).elements<i32>(),
                                                 context.to_host(expected).elements<i32>());
                     }};
  };
}

const Registration cases{
    {"watershed/blobs", Hardware::gpu, 0, 2.5, splitting_blobs({8192, 8192}, true)},
    {"watershed/blobs-3d", Hardware::gpu, 0, 6, splitting_blobs({512, 512, 512}, true)},
    {"watershed/no-mask", Hardware::gpu, 0, 0, splitting_blobs({4096, 4096}, false)},
    {"watershed/blobs", Hardware::cpu, 0, 0, splitting_blobs({4096, 4096}, true)},
    {"watershed/blobs-3d", Hardware::cpu, 0, 0, splitting_blobs({256, 256, 256}, true)},
};

}  // namespace
}  // namespace voxpace::bench
