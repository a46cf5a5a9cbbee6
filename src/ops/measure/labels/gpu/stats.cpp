#include <optional>
#include <utility>

#include "kernels/labels_finalize_stats.hpp"
#include "kernels/labels_positions.hpp"
#include "kernels/labels_stats.hpp"
#include "ops/measure/labels/gpu/accumulator.hpp"
#include "ops/measure/labels/gpu/tiles.hpp"
#include "ops/measure/labels/passes.hpp"
#include "ops/measure/labels/values.hpp"

namespace voxpace::labels_detail {
namespace {

Accumulator accumulate(Job& job, const Layout& layout, const ColumnMask& mask, Range range, double share) {
  Accumulator accumulator(job, accumulator_format(layout, mask, /*counts=*/true, range));
  accumulate_stats(job, layout, accumulator, share);
  return accumulator;
}

bool is_out_of_range(Job& job, const Layout& layout, const Accumulator& accumulator) {
  return layout.values.dtype() == DType::float64 &&
         *job.to_host(accumulator.words.indexed(0, ACCUMULATOR_OUT_OF_RANGE)).data<u64>() != 0;
}

gpu::Kernel finalize_kernel() {
  return {kernels::labels_finalize_stats, "finalize_stats", FINALIZE_GROUP_SIZE};
}

gpu::Kernel positions_kernel(const Layout& layout) {
  return layout.with_types({kernels::labels_positions, "find_positions", Tiling::group_size});
}

/// `rows` has the row of the labels for each row of the accumulator, unless they are the same.
DeviceStatistics finalize(Job& job, const Layout& layout, const ColumnMask& mask,
                          const Accumulator& accumulator, const View& rows) {
  DeviceStatistics found;
  const auto allocate = [&](const auto& blank, i64 width, Array& records) {
    if (width > 0) records = job.allocate(DType::uint8, {layout.labels.count() * width * i64{sizeof(blank)}});
  };
  for_each_kind_of_record(mask, layout.planes, layout.keys.rank(), allocate, found);
  const DType dtype = layout.values.dtype();
  job.launch(finalize_kernel(), accumulator.finalize_pass(accumulator.format.rows * layout.planes),
             accumulator.words, accumulator.format, rows, i32{rows.size() > 0},
             ~u64{0} >> (64 - 8 * size_of(promoted_type(dtype))), i32{may_be_huge(dtype, mask)}, found.cells,
             found.positions, i32{mask.positions}, found.moments, found.coordinates, found.products);
  return found;
}

/// With a row for each slot of the labels' table, one kernel can find the ids and accumulate their
/// statistics. There is none if that takes too much room, or if the ids do not suit the table.
std::optional<Accumulator> accumulate_by_slot(Job& job, PreparedLabels& labels, const Layout& layout,
                                              const ColumnMask& mask, double& share) {
  labels.open_table(job);
  const i64 bytes =
      words_in(accumulator_format(layout, mask, /*counts=*/true, Range::usual)) * i64{sizeof(u64)};
  std::optional<Accumulator> accumulator;
  if (bytes > job.session().available_bytes() / 4) return accumulator;
  job.session().try_out([&] {
    accumulator.emplace(accumulate(job, layout, mask, Range::usual, std::exchange(share, 0)));
    if (!labels.read_table(job)) accumulator.reset();
    return accumulator.has_value();
  });
  return accumulator;
}

DeviceStatistics first_read(Job& job, PreparedLabels& labels, const Layout& layout, const ColumnMask& mask,
                            double share) {
  job.prepare(finalize_kernel());
  if (!labels.has_ids() && layout.planes == 1) {
    const std::optional<Accumulator> accumulator = accumulate_by_slot(job, labels, layout, mask, share);
    if (accumulator && !is_out_of_range(job, layout, *accumulator))
      return finalize(job, layout, mask, *accumulator, labels.device_table().rows);
  }

  const double ids_share = share * layout.share_of_ids();
  labels.find_ids(job, ids_share);
  Accumulator accumulator = accumulate(job, layout, mask, Range::usual, share - ids_share);
  // Rare float64 values need the full range, and a second read.
  if (is_out_of_range(job, layout, accumulator)) accumulator = accumulate(job, layout, mask, Range::full, 0);
  return finalize(job, layout, mask, accumulator, View());
}

}  // namespace

void accumulate_stats(Job& job, const Layout& layout, const Accumulator& accumulator, double share) {
  const AccumulatorFormat& format = accumulator.format;
  const gpu::Kernel kernel =
      layout.with_types({kernels::labels_stats, "accumulate_stats", Tiling::group_size})
          .define({"HAS_VALUES", layout.has_values()})
          .define({"WANTS_COORDINATES", format.coordinates != NO_WORD})
          .define({"WANTS_MOMENTS", format.moments.word != NO_WORD})
          .define({"WANTS_PRODUCTS", format.products.word != NO_WORD});
  const Tiling tiling(layout, format.products.word != NO_WORD ? TileUse::products : TileUse::statistics);
  const IdTable& table = layout.labels.device_table();
  // Without 64-bit atomics, the extremes of 64-bit values are found half by half.
  const i32 rounds =
      format.extremes != NO_WORD && size_of(layout.values.dtype()) == 8 && !job.device().has_int64_atomics
          ? 2
          : 1;
  for (i32 round = 0; round < rounds; ++round) {
    job.launch(kernel, tiling.pass(share / rounds), layout.keys, layout.values, tiling.geometry,
               table.entries, table.rows, table.bits, i32{!layout.labels.has_ids()}, round, accumulator.words,
               format);
  }
}

DeviceStatistics statistics_on_gpu(Job& job, PreparedLabels& labels, const Layout& layout,
                                   const ColumnMask& mask, double share) {
  if (!mask.positions) return first_read(job, labels, layout, mask, share);
  job.prepare(positions_kernel(layout));
  DeviceStatistics found = first_read(job, labels, layout, mask, share / 2);
  const Tiling tiling(layout, TileUse::look_up);
  const IdTable& table = labels.device_table();
  job.launch(positions_kernel(layout), tiling.pass(share / 2), layout.keys, layout.values, tiling.geometry,
             table.entries, table.rows, table.bits, found.cells, found.positions);
  return found;
}

Statistics download(Job& job, const Layout& layout, const ColumnMask& mask,
                    const DeviceStatistics& statistics) {
  Statistics on_host;
  const auto copy = [&](const auto&, i64 width, auto& records, const Array& bytes) {
    records.resize(static_cast<std::size_t>(layout.labels.count() * width));
    job.copy(bytes, View::host(reinterpret_cast<u8*>(records.data()), bytes.shape()));
  };
  for_each_kind_of_record(mask, layout.planes, layout.keys.rank(), copy, on_host, statistics);
  return on_host;
}

}  // namespace voxpace::labels_detail
