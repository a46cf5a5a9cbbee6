// The prelude's stand-ins for 64-bit atomics and float64.

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "kernels/wide_numbers.hpp"
#include "runtime/job.hpp"
#include "support/arrays.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

VOXPACE_KERNEL_SUITE(WideNumbers);

constexpr int group = 64;
constexpr i64 warp = 32;
constexpr i64 tiles = 3;

gpu::Kernel kernel_named(const char* name) {
  static const std::string text = std::string(kernels::wide_numbers.text) + R"(
#define OWN_INDEX ((first_tile + group_id()) * GROUP_SIZE + local_id())

KERNEL void use_wide_atomics(i64 first_tile, IN(values), INOUT(totals), i32 round) {
  OPEN(const u64, values);
  OPEN(u64, totals);
  if (round == 0) add_to_u64(totals, values[OWN_INDEX]);
  raise_u64(totals + 1, values[OWN_INDEX], round);
}

KERNEL void write_float64(i64 first_tile, IN(values), OUT(results)) {
  OPEN(const i64, values);
  OPEN(u64, results);
  results[2 * OWN_INDEX] = float64_bits_of_i64(values[OWN_INDEX], -70);
  results[2 * OWN_INDEX + 1] = float64_bits_of_f32(f32_from_bits((u32)values[OWN_INDEX]));
}

KERNEL void sum_tile(i64 first_tile, IN(values), OUT(results)) {
  OPEN(const f32, values);
  OPEN(FloatPair, results);
  FloatPair sum = float_pair(0, 0);
  for (i32 i = 0; i <= local_id(); ++i) sum = add_pairs(sum, exact_sum(values[OWN_INDEX - i], 1.0f));
  results[OWN_INDEX] = sum;
}

KERNEL void reduce_warps(i64 first_tile, IN(values), OUT(results)) {
  GROUP_SCRATCH;
  OPEN(const u64, values);
  OPEN(u64, results);
  results[2 * OWN_INDEX] = warp_sum_u32((u32)values[OWN_INDEX], scratch);
  results[2 * OWN_INDEX + 1] = warp_min_u64(values[OWN_INDEX], scratch);
}
)";
  static const gpu::KernelSource source{"wide_numbers_test", text};
  return {source, name, group};
}

TEST_P(WideNumbers, TinySumsCarryAndMaximaSettleBothHalves) {
  const Array input = Random(1).array(DType::uint64, {tiles * group});
  const auto values = input.elements<u64>();
  std::ranges::copy(std::vector<u64>{~u64{0} - 7, ~u64{0} << 32, 0xffffffff, ~u64{0} - 9, 0}, values.begin());
  Job job(make_context(), {});
  const Array totals = job.allocate_zeros(DType::uint64, {2});
  for (i32 round = 0; round < (job.device().has_int64_atomics ? 1 : 2); ++round)
    job.launch(kernel_named("use_wide_atomics"), {.tiles = tiles}, job.to_device(input), totals, round);
  job.finish();

  const u64 sum = std::reduce(values.begin(), values.end());
  EXPECT_EQ(values_of<u64>(totals), (std::vector<u64>{sum, ~u64{0} - 7}));
}

TEST_P(WideNumbers, TinyConversionsRoundAsTheHostDoes) {
  const Array input = Random(2).array(DType::int64, {tiles * group});
  const auto values = input.elements<i64>();
  constexpr i64 first_even = i64{1} << 53;
  std::ranges::copy(std::vector<i64>{0, 1, first_even + 1, first_even + 3, 2 * first_even - 1, i64{1} << 63,
                                     0x7f800000, 0xff800000, 0x80000000},
                    values.begin());
  Job job(make_context(), {});
  const Array output = job.allocate(DType::float64, {input.size(), 2});
  job.launch(kernel_named("write_float64"), {.tiles = tiles}, job.to_device(input), output);
  job.finish();

  std::vector<f64> expected;
  for (const i64 value : values) {
    const auto narrow = std::bit_cast<f32>(static_cast<u32>(value));
    expected.insert(expected.end(),
                    {std::ldexp(static_cast<f64>(value), -70), std::isnan(narrow) ? NAN : narrow});
  }
  EXPECT_TRUE(same_bits(output, array_of(expected, output.shape())));
}

TEST_P(WideNumbers, TinyPairsKeepTwiceTheBitsOfFloat32) {
  const Array input = Random(3).array(DType::float32, {tiles * group});
  Job job(make_context(), {});
  const Array output = job.allocate(DType::float32, {input.size(), 2});
  job.launch(kernel_named("sum_tile"), {.tiles = tiles}, job.to_device(input), output);
  job.finish();

  const std::vector<f64> values = values_of<f64>(input);
  const std::vector<f64> pairs = values_of<f64>(output);
  for (i64 i = 0; i < input.size(); ++i) {
    f64 sum = 0;
    for (i64 other = i / group * group; other <= i; ++other) sum += values[other] + 1;
    EXPECT_NEAR(pairs[2 * i] + pairs[2 * i + 1], sum, 1e-13 * sum) << i;
  }
}

TEST_P(WideNumbers, TinyWarpsSumAndFindTheirLeast) {
  const Array input = Random(4).array(DType::uint64, {tiles * group});
  Job job(make_context(), {});
  const Array output = job.allocate(DType::uint64, {input.size(), 2});
  job.launch(kernel_named("reduce_warps"), {.tiles = tiles}, job.to_device(input), output);
  job.finish();

  std::vector<u64> expected;
  for (i64 i = 0; i < input.size(); ++i) {
    const auto lanes = input.elements<u64>().subspan(i / warp * warp, warp);
    expected.insert(expected.end(),
                    {static_cast<u32>(std::reduce(lanes.begin(), lanes.end())), std::ranges::min(lanes)});
  }
  EXPECT_EQ(values_of<u64>(output), expected);
}

}  // namespace
}  // namespace voxpace::test
