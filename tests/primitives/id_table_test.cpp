#include "primitives/id_table.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "kernels/id_list.hpp"
#include "support/arrays.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

VOXPACE_KERNEL_SUITE(IdTables);

TEST_P(IdTables, TinyKeysThatShareAHalfAreEachListedOnce) {
  static const std::string text = std::string(kernels::id_list.text) + R"(
KERNEL void insert_all(i64 first_tile, IN(keys), INOUT(entries), i32 bits) {
  OPEN(const Key, keys);
  OPEN(Entry, entries);
  insert(entries, bits, keys[(first_tile + group_id()) * GROUP_SIZE + local_id()]);
}
)";
  static const gpu::KernelSource source{"id_table_test", text};
  constexpr int group = 64;
  constexpr i64 tiles = 16;
  Random random(1);
  // An entry is its key plus one, so these have halves of 0 and of all ones.
  std::vector<u64> keys(tiles * group);
  for (u64& key : keys) {
    const auto high = static_cast<u32>(random.between(-2, 20));
    key = (u64{high} << 32 | static_cast<u32>(random.between(-2, 20))) - 1;
  }
  keys[0] = ~u64{0};

  Job job(make_context(), {});
  IdTable table = IdTable::empty(job, DType::uint64, 10);
  job.launch(with_key_type({source, "insert_all", group}, DType::uint64), {.tiles = tiles},
             job.upload<u64>(keys), table.entries, table.bits);
  const IdTable::Contents contents = table.number_slots(job);
  job.finish();

  std::vector<u64> listed = values_of<u64>(contents.keys);
  std::ranges::sort(listed);
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  EXPECT_FALSE(contents.is_full);
  EXPECT_EQ(listed, keys);
}

}  // namespace
}  // namespace voxpace::test
