#include <algorithm>
#include <bit>
#include <functional>
#include <vector>

#include "kernels/labels_quantiles.hpp"
#include "ops/measure/labels/gpu/tiles.hpp"
#include "ops/measure/labels/passes.hpp"

namespace voxpace::labels_detail {
namespace {

gpu::Kernel kernel_named(const Layout& layout, const char* name) {
  return layout.with_types({kernels::labels_quantiles, name, Tiling::group_size, {{"BinCount", "u32"}}});
}

/// The histograms of one quantile of each cell, on the device.
class Histograms {
 public:
  Histograms(Job& job, const Layout& layout, i32 bin_bits)
      : brackets(job.allocate(DType::uint8, {layout.cells() * SIDES * i64{sizeof(Bracket)}})),
        // They are followed by a flag, in a whole pack.
        bins(job.allocate(DType::uint32, {(layout.cells() * SIDES << bin_bits) + 4})),
        job_(job),
        layout_(layout),
        bin_bits_(bin_bits) {}

  void count(double share) const {
    const Tiling tiling(layout_, TileUse::look_up);
    const IdTable& table = layout_.labels.device_table();
    job_.fill_bytes(bins, 0);
    job_.launch(kernel_named(layout_, "count_in_brackets"), tiling.pass(share), layout_.keys, layout_.values,
                tiling.geometry, table.entries, table.rows, table.bits, brackets, bin_bits_, bins);
  }

  Array brackets;
  Array bins;

 private:
  Job& job_;
  const Layout& layout_;
  i32 bin_bits_;
};

}  // namespace

i32 gpu_bin_bits(Job& job, i64 cells, i64 most_bins) {
  constexpr i32 fewest_bits = 3;
  const i64 bins = std::min(most_bins, job.session().available_bytes() / 4 / i64{sizeof(u32)});
  return std::clamp<i32>(bit_width64(bins / cells / SIDES) - 1, fewest_bits, MOST_GPU_BIN_BITS);
}

void prepare_quantiles_on_gpu(Job& job, const Layout& layout) {
  job.prepare(kernel_named(layout, "update_brackets"));
}

void quantiles_on_gpu(Job& job, const Layout& layout, const QuantileSearch& search,
                      const DeviceStatistics& statistics) {
  // Few searches end sooner, so until then none waits to find out.
  constexpr i64 usual_rounds = 2;
  // More bins than values would cost more to clear and to read than the rounds that they save.
  const i32 bin_bits = gpu_bin_bits(job, layout.cells(), layout.values.size());
  const Histograms histograms(job, layout, bin_bits);
  const View is_open = histograms.bins.indexed(0, layout.cells() * SIDES << bin_bits);
  const i64 fractions = std::ssize(search.fractions);
  const i64 most_rounds = ceil_div(8 * size_of(layout.values.dtype()), bin_bits);
  for (i64 i = 0; i < fractions; ++i) {
    const Progress::Stage stage(job.progress(), search.share / static_cast<double>(fractions));
    const auto update = [&](bool opens) {
      job.launch(kernel_named(layout, "update_brackets"),
                 {.tiles = ceil_div(layout.cells(), Tiling::group_size),
                  .tile_cost = static_cast<double>(1 << bin_bits)},
                 statistics.cells, layout.cells(), layout.planes, search.skipped_row,
                 f64_bits(search.fractions[i]), i32{opens}, histograms.brackets, bin_bits, histograms.bins,
                 statistics.ranked.sliced(0, i * SIDES * i64{sizeof(u64)}, statistics.ranked.size()),
                 fractions * SIDES);
    };
    update(/*opens=*/true);
    for (i64 round = 0; round < most_rounds; ++round) {
      if (round >= usual_rounds && *job.to_host(is_open).data<u32>() == 0) break;
      histograms.count(1 / static_cast<double>(most_rounds));
      update(/*opens=*/false);
    }
  }
}

void count_in_brackets_on_gpu(Job& job, const Layout& layout, std::span<const i64> cells, HostSearch& search,
                              double share) {
  const Histograms histograms(job, layout, search.bin_bits);
  const Array counts(DType::uint32, histograms.bins.shape());
  std::vector<Bracket> brackets(cells.size() * SIDES);
  const i64 pair_bins = i64{SIDES} << search.bin_bits;
  for (i64 i = 0; i < search.fractions; ++i) {
    for (i64 cell = 0; cell < std::ssize(cells); ++cell)
      std::copy_n(&search.brackets[(cells[cell] * search.fractions + i) * SIDES], SIDES,
                  &brackets[cell * SIDES]);
    job.copy(View::host(reinterpret_cast<const u8*>(brackets.data()), histograms.brackets.shape()),
             histograms.brackets);
    histograms.count(share / static_cast<double>(search.fractions));
    job.copy(histograms.bins, counts);
    for (i64 cell = 0; cell < std::ssize(cells); ++cell) {
      u64* const total = &search.bins[(cells[cell] * search.fractions + i) * pair_bins];
      std::transform(total, total + pair_bins, counts.data<u32>() + cell * pair_bins, total, std::plus());
    }
  }
}

}  // namespace voxpace::labels_detail
