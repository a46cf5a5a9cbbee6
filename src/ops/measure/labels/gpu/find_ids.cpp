// The GPU's half of PreparedLabels.

#include <algorithm>
#include <utility>

#include "core/axes.hpp"
#include "core/shape.hpp"
#include "kernels/labels_find_ids.hpp"
#include "ops/measure/labels/ids/ids.hpp"
#include "ops/measure/labels/ids/prepared_labels.hpp"

namespace voxpace {

using namespace labels_detail;

namespace {

#include "ops/measure/labels/gpu/kernels/find_ids.h"

// The table is read back whole, so it starts small, and the search starts again whenever it fills up.
constexpr i32 first_table_bits = 13;
constexpr i32 table_growth_bits = 4;
// Noise sends every pixel to a table that may be larger than the cache.
constexpr double worst_case_cost = 32;

/// The same elements in any order, dense and aligned for packs.
Array contiguous_keys(Job& job, const View& keys) {
  const ByteSpan span = byte_span(keys);
  i64 dense_stride = size_of(keys.dtype());
  Axes axes = Axes(keys.shape(), {keys.strides()}).in_memory_order().collapsed();
  bool is_contiguous = true;
  while (axes.size() > 0) {
    const Axis axis = axes.take_fastest();
    is_contiguous = is_contiguous && std::abs(axis.stride[0]) == dense_stride;
    dense_stride *= axis.extent;
  }
  if (is_contiguous && bytes_to_pack_boundary(keys, span.begin) == 0)
    return {keys.with_layout(keys.dtype(), {keys.size()}, {size_of(keys.dtype())}, span.begin), nullptr};
  Array copy = job.allocate(keys.dtype(), keys.shape());
  job.copy(keys, copy);
  return copy;
}

}  // namespace

void PreparedLabels::open_table(Job& job) {
  const i32 bits = std::clamp(device_table_.bits + table_growth_bits, first_table_bits, IdTable::most_bits);
  device_table_ = IdTable::empty(job, keys_.dtype(), bits);
}

bool PreparedLabels::read_table(Job& job) {
  const IdTable::Contents found = device_table_.download(job);
  check_whole_numbers(keys_.dtype(), found.keys);
  const bool is_beyond_all_tables = found.is_full && device_table_.bits == IdTable::most_bits;
  check_label_count(is_beyond_all_tables ? most_labels + 1 : std::ssize(found.keys));
  if (found.is_full) return false;

  const Numbering numbering = number_keys(keys_.dtype(), found.keys, CancelCheck(job.progress()));
  std::vector<i32> rows(static_cast<std::size_t>(device_table_.entries.size()), -1);
  for (std::size_t i = 0; i < found.slots.size(); ++i) rows[found.slots[i]] = numbering.rows[i];
  device_table_.rows = job.upload<i32>(rows);
  ids_ = numbering.ids;
  has_ids_ = true;
  return ids_.size() == std::ssize(found.keys);
}

void PreparedLabels::find_ids_on_gpu(Job& job, double share) {
  const Array keys = contiguous_keys(job, keys_);
  const gpu::Kernel kernel =
      with_key_type({kernels::labels_find_ids, "find_ids", IDS_GROUP_SIZE}, keys_.dtype());
  const i64 tiles = ceil_div(keys.nbytes(), pack_bytes * IDS_GROUP_SIZE * IDS_PACKS_PER_ITEM);
  while (!has_ids_) {
    open_table(job);
    job.launch(kernel,
               {.tiles = tiles,
                .cost_spread = worst_case_cost,
                .order = gpu::Order::shuffled_if_cut,
                .share = std::exchange(share, 0)},
               keys, keys.size(), device_table_.entries, device_table_.bits);
    read_table(job);
  }
}

void PreparedLabels::write_rows_on_gpu(Job& job, const View& rows, double share) const {
  const IdTable& table = device_table_;
  job.launch(with_key_type({kernels::labels_find_ids, "write_rows", IDS_GROUP_SIZE}, keys_.dtype()),
             {.tiles = ceil_div(rows.size(), i64{IDS_GROUP_SIZE} * ROWS_PER_ITEM),
              .cost_spread = worst_case_cost,
              .order = gpu::Order::shuffled_if_cut,
              .share = share},
             job.to_device_dense(keys_), rows.size(), table.entries, table.rows, table.bits, rows);
}

}  // namespace voxpace
