#include "voxpace/filter_labels.hpp"

#include <algorithm>
#include <memory>

#include "bench/bench.hpp"
#include "bench/blobs.hpp"
#include "voxpace/components.hpp"

namespace voxpace::bench {
namespace {

constexpr i64 min_size = 50;

/// Multiplying ids by an odd `factor` scatters them, and keeps them apart.
auto by_size(Array (*mask_of)(const Context&, const Dims&, u64), const Dims& shape, u32 factor = 1) {
  return [=](const Context& context) {
    const Components found = label(context, mask_of(context, shape, 0));
    const Array dense = context.to_host(found.labels);
    Array labels = found.labels;
    if (factor != 1) {
      const Array scattered(DType::int32, shape);
      std::ranges::transform(dense.elements<i32>(), scattered.data<u32>(),
                             [=](i32 id) { return id * factor; });
      labels = context.to_device(scattered);
    }
    const auto result = std::make_shared<FilteredLabels>();
    const auto is_right = [=] {
      std::vector<i64> sizes(found.count + 1);
      for (const i32 id : dense.elements<i32>()) ++sizes[id];
      sizes[0] = 0;
      const auto agrees = [&](i32 id, i32 new_id) { return (new_id != 0) == (sizes[id] >= min_size); };
      return result->count == std::ranges::count_if(sizes, [](i64 size) { return size >= min_size; }) &&
             std::ranges::equal(dense.elements<i32>(), context.to_host(result->labels).elements<i32>(),
                                agrees);
    };
    return Trial{.bytes = 2 * labels.nbytes(),
                 .run = [=] { *result = filter_labels(context, labels, {.min_size = min_size}); },
                 .is_right = is_right,
                 .set_up = [=] { *result = {}; }};
  };
}

constexpr u32 scattering = 0x9e3779b1;

const Registration cases{
    {"filter_labels/blobs", Hardware::gpu, 0, 0.5, by_size(blobs, {8192, 8192})},
    {"filter_labels/blobs-3d", Hardware::gpu, 0, 0.9, by_size(blobs, {512, 512, 512})},
    {"filter_labels/speckle", Hardware::gpu, 0, 0, by_size(speckle, {8192, 8192})},
    {"filter_labels/speckle-3d", Hardware::gpu, 0, 0, by_size(speckle, {512, 512, 512})},
    {"filter_labels/sparse-ids", Hardware::gpu, 0, 0, by_size(blobs, {8192, 8192}, scattering)},
    {"filter_labels/blobs", Hardware::cpu, 0, 0, by_size(blobs, {4096, 4096})},
    {"filter_labels/sparse-ids", Hardware::cpu, 0, 0, by_size(blobs, {4096, 4096}, scattering)},
};

}  // namespace
}  // namespace voxpace::bench
