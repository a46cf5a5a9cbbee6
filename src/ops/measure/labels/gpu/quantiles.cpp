#include <algorithm>
#include <bit>

#include "kernels/labels_quantiles.hpp"
#include "ops/measure/labels/gpu/tiles.hpp"
#include "ops/measure/labels/passes.hpp"

namespace voxpace::labels_detail {
namespace {

constexpr i32 fewest_bin_bits = 3;

}  // namespace

void quantiles_on_gpu(Job& job, const Layout& layout, const QuantileSearch& search,
                      const DeviceStatistics& statistics) {
  const i64 cells = layout.labels.count() * layout.planes;
  // More bins than values would cost more to clear and to read than the rounds that they save.
  const i64 most_bins =
      std::min(layout.values.size(), job.session().available_bytes() / 2 / i64{sizeof(u64)});
  const i32 bin_bits =
      std::clamp<i32>(static_cast<i32>(std::bit_width(static_cast<u64>(most_bins / cells / SIDES))) - 1,
                      fewest_bin_bits, MOST_GPU_BIN_BITS);
  const i64 bin_count = cells * SIDES << bin_bits;
  const Array brackets = job.allocate(DType::uint8, {cells * SIDES, sizeof(Bracket)});
  // They are followed by a flag, in whole packs.
  const Array bins = job.allocate(DType::uint64, {bin_count + 4});
  const View is_open = bins.sliced(0, bin_count, bins.size());

  const Tiling tiling(layout);
  const IdTable& table = layout.labels.device_table();
  const auto kernel = [&](const char* name) {
    return layout.with_types({kernels::labels_quantiles, name, Tiling::group_size});
  };
  const i64 fractions = std::ssize(search.fractions);
  const i64 most_rounds = ceil_div(8 * size_of(layout.values.dtype()), bin_bits);
  for (i64 i = 0; i < fractions; ++i) {
    const Progress::Stage stage(job.progress(), search.share / static_cast<double>(fractions));
    const auto update = [&](bool opens) {
      job.launch(
          kernel("update_brackets"),
          {.tiles = ceil_div(cells, Tiling::group_size), .tile_cost = static_cast<double>(1 << bin_bits)},
          statistics.cells, cells, layout.planes, search.skipped_row, search.fractions[i], i32{opens},
          brackets, bin_bits, bins,
          statistics.ranked.sliced(0, i * SIDES * i64{sizeof(u64)}, statistics.ranked.size()),
          fractions * SIDES);
    };
    job.fill_bytes(is_open, 0);
    update(/*opens=*/true);
    for (i64 round = 0; round < most_rounds && *job.to_host(is_open).data<u64>() != 0; ++round) {
      job.fill_bytes(bins, 0);
      job.launch(kernel("count_in_brackets"), tiling.pass(1 / static_cast<double>(most_rounds)), layout.keys,
                 layout.values, tiling.geometry, table.entries, table.rows, table.bits, statistics.cells,
                 brackets, bin_bits, bins);
      update(/*opens=*/false);
    }
  }
}

}  // namespace voxpace::labels_detail
