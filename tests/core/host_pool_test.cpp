#include <algorithm>
#include <iterator>

#include "core/system/recycled.hpp"
#include "runtime/job.hpp"
#include "support/arrays.hpp"
#include "voxpace/compare.hpp"

namespace voxpace::test {
namespace {

TEST(HostPools, PartsOfAJobReuseOnlyWhatHasBeenDropped) {
  const Array zeros = Array::zeros(DType::uint8, {2 * MiB});
  Array kept;
  {
    Job job(Context(), {zeros});
    kept = compare(job.part(0.3), zeros, Comparison::equal, 0);
    const std::weak_ptr dropped = compare(job.part(0.3), zeros, Comparison::equal, 1).owner();
    EXPECT_TRUE(dropped.expired());
    job.fill_bytes(job.allocate(DType::uint8, {2 * MiB}), 7);
    EXPECT_EQ(*job.allocate(DType::uint8, {2 * MiB - 5}).data<u8>(), 7);
    job.finish();
  }
  EXPECT_EQ(values_of<u8>(kept), std::vector<u8>(2 * MiB, 1));
}

TEST(HostPools, KeepTheLatestBlocksWithinTheirLimit) {
  const auto pool = std::make_shared<HostPool>(5 * MiB / 2);
  std::vector<Array> arrays;
  std::generate_n(std::back_inserter(arrays), 3, [&] { return pool->allocate(DType::uint8, {MiB}); });
  const std::byte* latest = arrays.back().bytes();
  for (Array& array : arrays) array = {};
  EXPECT_EQ(pool->idle_bytes(), 2 * MiB);
  EXPECT_EQ(pool->allocate(DType::float32, {200 * KiB}).bytes(), latest);
  pool->allocate(DType::uint8, {MiB + 1});
  EXPECT_EQ(pool->idle_bytes(), MiB + 1) << "blocks that are a little too small have stayed";
  pool->release_idle();
  EXPECT_EQ(pool->idle_bytes(), 0);
}

}  // namespace
}  // namespace voxpace::test
