#include "core/system/uncached_copy.hpp"

#include <algorithm>

#include "support/arrays.hpp"

namespace voxpace::test {
namespace {

TEST(UncachedCopy, WritesExactlyItsBytesAtAnyAlignment) {
  for_seeds(200, [](Random& random) {
    const Array source = random.array(DType::uint8, {400});
    const Array target = random.array(DType::uint8, {400});
    const Array expected = Context().to_host(target);
    const i64 from = random.between(0, 99);
    const i64 to = random.between(0, 99);
    const i64 bytes = random.between(0, 300);
    std::copy_n(source.data() + from, bytes, expected.data() + to);
    copy_past_caches(target.data() + to, source.data() + from, static_cast<std::size_t>(bytes));
    EXPECT_TRUE(same_bits(target, expected));
  });
}

}  // namespace
}  // namespace voxpace::test
