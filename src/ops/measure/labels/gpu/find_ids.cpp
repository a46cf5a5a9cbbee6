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

#include "primitives/id_table.h"

constexpr i32 table_growth_bits = 4;
constexpr i32 most_table_bits = 31;
// Noise sends every pixel to a table that may be larger than the cache.
constexpr double worst_case_cost = 32;

/// The same elements in any order, dense and aligned for packs.
Array in_one_block(Job& job, const View& keys) {
  const ByteSpan span = byte_span(keys);
  i64 dense_stride = size_of(keys.dtype());
  Axes axes = Axes(keys.shape(), {keys.strides()}).in_memory_order().collapsed();
  bool is_block = true;
  while (axes.size() > 0) {
    const Axis axis = axes.take_fastest();
    is_block = is_block && std::abs(axis.stride[0]) == dense_stride;
    dense_stride *= axis.extent;
  }
  if (is_block && bytes_to_pack_boundary(keys, span.begin) == 0)
    return {keys.with_layout(keys.dtype(), {keys.size()}, {size_of(keys.dtype())}, span.begin), nullptr};
  Array copy = job.allocate(keys.dtype(), keys.shape());
  job.copy(keys, copy);
  return copy;
}

struct TableContents {
  std::vector<u64> keys;
  std::vector<u32> slots;
  bool is_full;
};

template <class Entry>
TableContents contents_of(const View& table) {
  const Entry* const entries = table.data<Entry>();
  const auto capacity = static_cast<u32>(table.size() - ID_TABLE_TRAILER);
  const auto has_spare = static_cast<std::size_t>(entries[capacity + ID_TABLE_SPARE]);
  const auto count =
      static_cast<std::size_t>(capacity - std::count(entries, entries + capacity, Entry{0})) + has_spare;
  // The spare key is -1, so it goes first. Its values stay unless they are overwritten.
  TableContents contents{.keys = std::vector<u64>(count, ~Entry{0}),
                         .slots = std::vector<u32>(count, capacity + ID_TABLE_SPARE),
                         .is_full = entries[capacity + ID_TABLE_FULL] != 0};
  for (std::size_t slot = 0, next = has_spare; next < count; ++slot) {
    contents.keys[next] = entries[slot] - 1;
    contents.slots[next] = static_cast<u32>(slot);
    next += entries[slot] != 0 ? 1 : 0;
  }
  return contents;
}

}  // namespace

gpu::Kernel PreparedLabels::with_key_type(gpu::Kernel kernel) const {
  const i64 bytes = size_of(keys_.dtype());
  kernel.define({"Key", visit_size(bytes, []<class Key>(Key) { return dtype_of<Key>; })});
  kernel.define({"KEY_BITS", 8 * bytes});
  return kernel;
}

void PreparedLabels::open_table(Job& job, i32 bits) {
  const bool is_wide = size_of(keys_.dtype()) == 8;
  if (is_wide) job.require_int64_atomics("finding 64-bit labels");
  const Dims shape{(i64{1} << bits) + ID_TABLE_TRAILER};
  device_table_ = {.entries = job.allocate_zeros(is_wide ? DType::uint64 : DType::uint32, shape),
                   .bits = bits};
}

bool PreparedLabels::read_table(Job& job) {
  const Array entries = job.to_host(device_table_.entries);
  const TableContents found =
      entries.dtype() == DType::uint64 ? contents_of<u64>(entries) : contents_of<u32>(entries);
  check_whole_numbers(keys_.dtype(), found.keys);
  const bool is_beyond_all_tables = found.is_full && device_table_.bits == most_table_bits;
  check_label_count(is_beyond_all_tables ? most_labels + 1 : std::ssize(found.keys));
  if (found.is_full) return false;

  const Numbering numbering = number_keys(keys_.dtype(), found.keys, CancelCheck(job.progress()));
  std::vector<i32> rows(static_cast<std::size_t>(entries.size()), -1);
  for (std::size_t i = 0; i < found.slots.size(); ++i) rows[found.slots[i]] = numbering.rows[i];
  device_table_.rows = job.upload<i32>(rows);
  ids_ = numbering.ids;
  has_ids_ = true;
  return ids_.size() == std::ssize(found.keys);
}

void PreparedLabels::find_ids_on_gpu(Job& job, double share) {
  const Array block = in_one_block(job, keys_);
  const gpu::Kernel kernel = with_key_type({kernels::labels_find_ids, "find_ids", IDS_GROUP_SIZE});
  const i64 tiles = ceil_div(block.nbytes(), pack_bytes * IDS_GROUP_SIZE * IDS_PACKS_PER_ITEM);
  while (!has_ids_) {
    open_table(job, std::clamp(device_table_.bits + table_growth_bits, first_table_bits, most_table_bits));
    job.launch(kernel,
               {.tiles = tiles,
                .dearest = worst_case_cost,
                .order = gpu::Order::shuffled_if_cut,
                .share = std::exchange(share, 0)},
               block, block.size(), device_table_.entries, device_table_.bits);
    read_table(job);
  }
}

void PreparedLabels::write_rows_on_gpu(Job& job, const View& rows, double share) const {
  const DeviceTable& table = device_table_;
  job.launch(with_key_type({kernels::labels_find_ids, "write_rows", IDS_GROUP_SIZE}),
             {.tiles = ceil_div(rows.size(), i64{IDS_GROUP_SIZE} * ROWS_PER_ITEM),
              .dearest = worst_case_cost,
              .order = gpu::Order::shuffled_if_cut,
              .share = share},
             job.to_device_dense(keys_), rows.size(), table.entries, table.rows, table.bits, rows);
}

}  // namespace voxpace
