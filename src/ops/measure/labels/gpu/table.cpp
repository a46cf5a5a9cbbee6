#include "kernels/labels_table.hpp"
#include "ops/measure/labels/passes.hpp"
#include "ops/measure/labels/statistics/columns.hpp"
#include "ops/measure/labels/values.hpp"

namespace voxpace::labels_detail {
namespace {

constexpr int group_size = 128;

gpu::Kernel table_kernel(const Query& query) {
  const ColumnMask mask = query.mask();
  const bool wants_shape = mask.products || mask.exits || query.has_any({Statistic::diameter});
  return {
      kernels::labels_table, "write_table", group_size, {{"Float64", "f64"}, {"WANTS_SHAPE", wants_shape}}};
}

}  // namespace

void prepare_table_on_gpu(Job& job, const Query& query) { job.prepare(table_kernel(query)); }

std::optional<Table> table_on_gpu(Job& job, const Query& query, const Selection& rows,
                                  const DeviceStatistics& statistics) {
  constexpr double cost_of_an_ellipsoid = 8;
  const TableLayout layout(query, rows.ids.size());
  // Too many rows for the device may be listed, or made of too many quantiles.
  if (layout.words() > job.session().available_bytes() / 2 / i64{sizeof(u64)}) return {};
  const bool checks_overflow = may_overflow(query.dtype, element_count(query.shape));
  const Array words = job.allocate(DType::uint64, {layout.words()});
  if (checks_overflow) job.fill_bytes(words.sliced(0, 0, TableLayout::spare_words), 0);

  const ColumnMask mask = query.mask();
  job.launch(table_kernel(query),
             {.tiles = ceil_div(rows.ids.size() * query.planes(), group_size),
              .tile_cost = static_cast<double>(std::ssize(query.columns) + mask.fractions) +
                           (mask.products ? cost_of_an_ellipsoid * pair_of(0, query.shape.size()) : 0)},
             statistics.cells, statistics.positions, statistics.moments, statistics.ranked,
             statistics.coordinates, statistics.products, statistics.exits,
             query.quantiles.empty() ? Array() : job.upload<f64>(query.quantiles),
             rows.sources.empty() ? Array() : job.upload<i32>(rows.sources), i32{!rows.sources.empty()},
             rows.skipped, i32{query.reads_values()}, layout.format(), words);
  const Array on_host = job.to_host(words);
  if (checks_overflow && *on_host.data<u64>() != 0) return {};
  return layout.table_in(on_host, rows.ids);
}

}  // namespace voxpace::labels_detail
