#include "primitives/scan.hpp"

#include <numeric>

#include "kernels/scan.hpp"

namespace voxpace {
namespace {

constexpr int group_size = 256;
constexpr i64 counts_per_item = 8;
constexpr i64 tile_counts = group_size * counts_per_item;

template <class T>
void scan_on_host(std::span<T> counts) {
  counts.back() = 0;
  std::exclusive_scan(counts.begin(), counts.end(), counts.begin(), T{0});
}

}  // namespace

void exclusive_scan(Job& job, const View& counts, double share) {
  if (counts.size() == 0) return;
  const bool is_wide = counts.dtype() == DType::uint64;
  if (!job.on_gpu()) {
    is_wide ? scan_on_host(counts.elements<u64>()) : scan_on_host(counts.elements<u32>());
    job.progress().advance(share);
    return;
  }
  const auto kernel = [&](const char* name) {
    return gpu::Kernel(kernels::scan, name, group_size,
                       {{"Count", counts.dtype()},
                        {"group_scan", is_wide ? "group_scan_u64" : "group_scan_u32"},
                        {"COUNTS_PER_ITEM", counts_per_item}});
  };
  // Each work-group can add up two tiles' worth of sums sooner than another launch could.
  const i64 tiles = ceil_div(counts.size(), tile_counts);
  const bool scans_sums = tiles > 2 * tile_counts;
  const Array sums = tiles > 1 ? job.allocate(counts.dtype(), {tiles}) : Array();
  job.launch(kernel("sum_tiles"), {.tiles = tiles - 1, .share = share / 3}, counts, sums);
  if (scans_sums) exclusive_scan(job, sums);
  job.launch(kernel("scan_tiles"),
             {.tiles = tiles, .cost_spread = 2, .share = tiles > 1 ? share * 2 / 3 : share}, counts, sums,
             counts.size(), i32{scans_sums});
}

}  // namespace voxpace
