#include "kernels/labels_median.hpp"
#include "ops/measure/labels/passes.hpp"

namespace voxpace::labels_detail {

Array histograms_on_gpu(Job& job, const Layout& layout, const MedianRound& round) {
  // Values may all be outside their brackets, or all in one bin.
  constexpr double worst_case_cost = 32;
  const Array bins = job.allocate_zeros(DType::uint64, {1, round.bin_count()});
  const IdTable& table = layout.labels.device_table();
  job.launch(
      layout.with_types({kernels::labels_median, "count_in_brackets", MEDIAN_GROUP_SIZE}),
      {.tiles = ceil_div(layout.keys.size(), i64{MEDIAN_GROUP_SIZE} * MEDIAN_PIXELS_PER_ITEM) * layout.planes,
       .cost_spread = worst_case_cost,
       .order = gpu::Order::shuffled_if_cut,
       .share = round.share},
      layout.keys, layout.values, layout.pixels_without_positions().table(), layout.keys.size(),
      layout.planes, layout.plane_stride, table.entries, table.rows, table.bits,
      job.upload<Bracket>(round.brackets), round.bin_bits, bins);
  return job.to_host(bins);
}

}  // namespace voxpace::labels_detail
