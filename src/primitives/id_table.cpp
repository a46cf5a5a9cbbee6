#include "primitives/id_table.hpp"

#include <algorithm>

namespace voxpace {
namespace {

#include "primitives/id_table.h"

template <class Entry>
IdTable::Contents contents_of(const View& table) {
  const auto* const entries = table.data<const Entry>();
  const auto capacity = static_cast<u32>(table.size() - ID_TABLE_TRAILER);
  const auto has_spare = static_cast<std::size_t>(entries[capacity + ID_TABLE_SPARE]);
  const auto count =
      static_cast<std::size_t>(capacity - std::count(entries, entries + capacity, Entry{0})) + has_spare;
  // The spare key is -1, so it goes first. Its values stay unless they are overwritten.
  IdTable::Contents contents{.keys = std::vector<u64>(count, ~Entry{0}),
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

IdTable IdTable::empty(Job& job, DType key_type, i32 bits) {
  const bool is_wide = size_of(key_type) == 8;
  if (is_wide) job.require_int64_atomics("finding 64-bit labels");
  const Dims shape{(i64{1} << bits) + ID_TABLE_TRAILER};
  return {.entries = job.allocate_zeros(is_wide ? DType::uint64 : DType::uint32, shape), .bits = bits};
}

IdTable::Contents IdTable::download(Job& job) const {
  const Array table = job.to_host(entries);
  return table.dtype() == DType::uint64 ? contents_of<u64>(table) : contents_of<u32>(table);
}

gpu::Kernel with_key_type(gpu::Kernel kernel, DType key_type) {
  kernel.define({"Key", visit_size(size_of(key_type), []<class Key>(Key) { return dtype_of<Key>; })});
  kernel.define({"KEY_BITS", 8 * size_of(key_type)});
  return kernel;
}

}  // namespace voxpace
