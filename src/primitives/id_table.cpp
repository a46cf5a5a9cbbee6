#include "primitives/id_table.hpp"

#include <algorithm>
#include <numeric>

#include "core/system/recycled.hpp"
#include "kernels/id_list.hpp"

namespace voxpace {
namespace {

#define FUNCTION inline
#include "primitives/id_table.h"
#undef FUNCTION

i64 sections_of(i32 bits) { return i64{1} << (bits - section_bits_of(bits)); }

void list_ids(Job& job, const IdTable& table, const View& numbers, const View& list, const View& summary) {
  job.launch(
      with_key_type({kernels::id_list, "list_ids", ID_LIST_GROUP_SIZE}, table.entries.dtype()),
      {.tiles = sections_of(table.bits), .tile_cost = static_cast<double>(1 << section_bits_of(table.bits))},
      table.entries, table.bits, numbers, i32{list.size() == 0}, table.rows, list, summary);
}

}  // namespace

IdTable IdTable::empty(Job& job, DType key_type, i32 bits) {
  const bool is_wide = size_of(key_type) == 8;
  bits = std::clamp<i32>(bits, ID_TABLE_LEAST_BITS, most_bits);
  const i64 tag_words = is_wide && !job.device().has_int64_atomics ? i64{1} << (bits - 1) : 0;
  // In whole packs, which are the quickest to fill.
  const Dims shape{round_up(id_table_words(bits) + tag_words, 4)};
  return {.entries = job.allocate_zeros(is_wide ? DType::uint64 : DType::uint32, shape), .bits = bits};
}

IdTable::Contents IdTable::number_slots(Job& job) {
  rows = job.allocate(DType::int32, {slots()});
  const Array list = job.allocate(DType::uint64, {slots()});
  const Array on_device = job.allocate_for_host(DType::uint64, {ID_LIST_SUMMARY_WORDS});
  list_ids(job, *this, View(), list, on_device);
  const Array on_host = job.to_host(on_device);
  const u64* const summary = on_host.data<u64>();
  if (summary[ID_LIST_FULL] != 0) return {.keys = Array(DType::uint64, {0}), .is_full = true};

  // Most keys ascend without a gap, and so need no transfer.
  const u64 count = summary[ID_LIST_COUNT];
  const bool is_sorted = summary[ID_LIST_UNSORTED] == 0;
  const Array keys = recycled_array(DType::uint64, {static_cast<i64>(count)});
  if (is_sorted && count > 0 && summary[ID_LIST_LAST] - summary[ID_LIST_FIRST] + 1 == count) {
    constexpr i64 keys_per_task = 1 << 18;
    job.parallel_for(ceil_div(keys.size(), keys_per_task), 0, [&](i64 task, int) {
      const i64 start = task * keys_per_task;
      std::iota(keys.data<u64>() + start, keys.data<u64>() + std::min(start + keys_per_task, keys.size()),
                summary[ID_LIST_FIRST] + static_cast<u64>(start));
    });
  } else {
    job.copy(list.sliced(0, 0, keys.size()), keys);
  }
  return {.keys = keys, .is_sorted = is_sorted};
}

void IdTable::renumber(Job& job, std::span<const i32> numbers) const {
  list_ids(job, *this, job.upload(numbers), View(), View());
}

gpu::Kernel with_key_type(gpu::Kernel kernel, DType key_type) {
  kernel.define({"Key", visit_size(size_of(key_type), []<class Key>(Key) { return dtype_of<Key>; })});
  kernel.define({"KEY_BITS", 8 * size_of(key_type)});
  return kernel;
}

}  // namespace voxpace
