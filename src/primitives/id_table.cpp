#include "primitives/id_table.hpp"

#include <algorithm>

#include "core/system/recycled.hpp"
#include "kernels/id_list.hpp"

namespace voxpace {
namespace {

#define FUNCTION inline
#include "primitives/id_table.h"
#undef FUNCTION

// Some keys come with their count, so that most calls wait for the device only once.
constexpr i64 words_in_first_read = 1 << 14;

i64 sections_of(i32 bits) { return i64{1} << (bits - section_bits_of(bits)); }

void list_ids(Job& job, const IdTable& table, const View& numbers, const View& list) {
  job.launch(
      with_key_type({kernels::id_list, "list_ids", ID_LIST_GROUP_SIZE}, table.entries.dtype()),
      {.tiles = sections_of(table.bits), .tile_cost = static_cast<double>(1 << section_bits_of(table.bits))},
      table.entries, table.bits, numbers, i32{list.size() == 0}, table.rows, list);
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
  const Array list = job.allocate(DType::uint64, {ID_LIST_KEYS + slots()});
  list_ids(job, *this, View(), list);

  const auto read_words = [&](i64 count) {
    Array words = recycled_array(DType::uint64, {count});
    job.copy(list.sliced(0, 0, count), words);
    return words;
  };
  Array read = read_words(std::min(list.size(), words_in_first_read));
  const i64 end = ID_LIST_KEYS + read.data<i64>()[ID_LIST_COUNT];
  if (end > read.size()) read = read_words(end);
  return {.keys = read.sharing(read.sliced(0, ID_LIST_KEYS, end)),
          .is_full = read.data<u64>()[ID_LIST_FULL] != 0,
          .is_sorted = read.data<u64>()[ID_LIST_UNSORTED] == 0};
}

void IdTable::renumber(Job& job, std::span<const i32> numbers) const {
  list_ids(job, *this, job.upload(numbers), View());
}

gpu::Kernel with_key_type(gpu::Kernel kernel, DType key_type) {
  kernel.define({"Key", visit_size(size_of(key_type), []<class Key>(Key) { return dtype_of<Key>; })});
  kernel.define({"KEY_BITS", 8 * size_of(key_type)});
  return kernel;
}

}  // namespace voxpace
