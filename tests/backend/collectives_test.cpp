#include <bit>

#include "runtime/job.hpp"
#include "support/arrays.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

VOXPACE_KERNEL_SUITE(Collectives);

constexpr gpu::KernelSource source{"collectives_test", R"(
KERNEL void use_collectives(i64 first_tile, IN(values), OUT(results)) {
  GROUP_SCRATCH;
  OPEN(const u32, values);
  OPEN(u64, results);
  const i64 index = (first_tile + group_id()) * GROUP_SIZE + local_id();
  const u32 mine = values[index];
  u64 total;
  results[5 * index] = group_scan_u64((u64)mine << 8, &total, scratch);
  results[5 * index + 1] = total;
  results[5 * index + 2] = group_sum_u32(mine, scratch);
  results[5 * index + 3] = warp_ballot(mine & 1, scratch);
  results[5 * index + 4] = shuffle_u32(mine >> 2, lane_id() - 3, scratch);
}
)"};

TEST_P(Collectives, TinyGroupsScanSumVoteAndShuffle) {
  constexpr i64 group = 96;
  constexpr i64 warp = 32;
  const Array input = Random(1).array(DType::uint32, {2 * group});
  Job job(make_context(), {});
  const Array output = job.allocate(DType::uint64, {input.size(), 5});
  job.launch({source, "use_collectives", group}, {.tiles = 2}, job.to_device(input), output);
  job.finish();

  const auto values = input.elements<u32>();
  std::vector<u64> expected;
  for (i64 i = 0; i < input.size(); ++i) {
    u64 before = 0;
    u64 total = 0;
    u64 votes = 0;
    for (i64 other = i / group * group; other < (i / group + 1) * group; ++other) {
      before += other < i ? values[other] : 0;
      total += values[other];
      if (other / warp == i / warp) votes |= u64{values[other] & 1} << other % warp;
    }
    const u32 shuffled = values[i / warp * warp + (i + warp - 3) % warp] >> 2;
    expected.insert(expected.end(), {before << 8, total << 8, static_cast<u32>(total), votes, shuffled});
  }
  EXPECT_EQ(values_of<u64>(output), expected);
}

}  // namespace
}  // namespace voxpace::test
