#include "primitives/sort_key.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <limits>
#include <vector>

namespace voxpace::test {
namespace {

template <class T>
void expect_order_kept(const std::vector<T>& rising) {
  const KeyRule rule = key_rule(dtype_of<T>);
  const auto wide_key = [&](T value) { return key_of_value(u64{std::bit_cast<SortKey<T>>(value)}, &rule); };
  for (std::size_t i = 0; i < rising.size(); ++i) {
    const auto bits = std::bit_cast<SortKey<T>>(rising[i]);
    EXPECT_EQ(bits_of_key(key_of_bits(bits, &rule), &rule), bits);
    EXPECT_EQ(key_of_value(bits, &rule), wide_key(rising[i]));
    EXPECT_FALSE(is_nan_bits(bits, &rule));
    if (i == 0) continue;
    EXPECT_LT(sort_key(rising[i - 1]), sort_key(rising[i]));
    EXPECT_EQ(wide_key(rising[i - 1]) <=> wide_key(rising[i]), rising[i - 1] <=> rising[i]);
  }
}

TEST(SortKey, KeepsTheOrderOfValuesAndOnlyKeysOfValuesJoinTheZeros) {
  constexpr f32 infinity = std::numeric_limits<f32>::infinity();
  expect_order_kept<u8>({0, 1, 127, 128, 255});
  expect_order_kept<i16>({-32768, -1, 0, 1, 32767});
  expect_order_kept<i64>({std::numeric_limits<i64>::min(), -1, 0, std::numeric_limits<i64>::max()});
  expect_order_kept<f32>({-infinity, -2, -1e-45F, -0.0F, 0, 1e-45F, 3e38F, infinity});
  expect_order_kept<f64>({-infinity, -1e300, -0.0, 0, 5e-324, infinity});
}

TEST(SortKey, KnowsNanOfEitherSignAndAnyTrueByte) {
  for (const u32 nan : {0x7f800001U, 0xffc00000U}) {
    EXPECT_TRUE(is_nan_bits(nan, &key_rule_of<f32>));
    EXPECT_EQ(sort_key(std::bit_cast<f32>(nan)), ~u32{0});
  }
  const KeyRule rule = key_rule(DType::boolean);
  EXPECT_EQ(key_of_value(u8{200}, &rule), 1);
}

}  // namespace
}  // namespace voxpace::test
