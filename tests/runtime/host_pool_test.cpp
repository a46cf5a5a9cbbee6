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

}  // namespace
}  // namespace voxpace::test
