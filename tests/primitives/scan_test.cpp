#include "primitives/scan.hpp"

#include <numeric>

#include "support/arrays.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(Scan);

template <class T>
void check_scan(const Context& context, i64 size) {
  const Array counts = context.to_device(Random(1).array(dtype_of<T>, {size}));
  std::vector<T> expected = values_of<T>(counts);
  std::exclusive_scan(expected.begin(), expected.end(), expected.begin(), T{0});
  Job job(context, {});
  exclusive_scan(job, counts, 1);
  job.finish();
  EXPECT_TRUE(same_bits(counts, array_of(expected))) << size;
}

TEST_P(Scan, TinyOneTileAndSeveral) {
  for (const i64 size : {1, 2048, 2049, 5000}) check_scan<u32>(make_choppy_context(), size);
}

TEST_P(Scan, SumsOf64Bits) { check_scan<u64>(make_context(), 70'000); }

TEST_P(Scan, MoreTilesThanOneGroupAddsUp) { check_scan<u32>(make_context(), (1 << 23) + 5); }

}  // namespace
}  // namespace voxpace::test
