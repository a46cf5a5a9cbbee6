#include "voxpace/components.hpp"

#include <algorithm>
#include <functional>

#include "core/shape.hpp"
#include "ops/segment/components/passes.hpp"
#include "ops/segment/components/reference.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(Label);
VOXPACE_DEVICE_SUITE(FillHoles);

using components_detail::Rule;

testing::AssertionResult is_right(const Components& found, const View& input,
                                  const LabelOptions& options = {}) {
  const Components expected = reference_label(input, options);
  if (found.count != expected.count) {
    return testing::AssertionFailure() << found.count << " components, not " << expected.count << ", in "
                                       << input.shape() << " with connectivity " << options.connectivity;
  }
  if (found.labels.dtype() != options.dtype.value_or(DType::int32))
    return testing::AssertionFailure() << "type";
  return same_bits(array_of(values_of<i32>(found.labels), input.shape()), expected.labels);
}

Array picture(i64 height, i64 width, FunctionRef<bool(i64, i64)> is_set) {
  Array mask(DType::boolean, {height, width});
  for (i64 i = 0; i < mask.size(); ++i) mask.data<bool>()[i] = is_set(i / width, i % width);
  return mask;
}

/// A line of one pixel that winds from the corner to the middle.
Array spiral(i64 size) {
  return picture(size, size, [&](i64 y, i64 x) {
    const i64 ring = std::min({x, y, size - 1 - x, size - 1 - y});
    return (ring % 2 == 0) != (x == ring && y == ring + 1);
  });
}

/// Teeth that hang from the top, each joined to its left neighbour a little lower than to its right, so that
/// their trees become one long chain. The bottom row joins the last to the first, which takes a climb of the
/// whole chain: more than a GPU does in one round.
Array staircase(i64 teeth) {
  const i64 width = 2 * teeth - 1;
  return picture(width + 2, width, [&](i64 y, i64 x) {
    const bool is_frame = x == 0 || x == width - 1 || y == width + 1;
    return is_frame || (y < width && (x % 2 == 0 || (x > 1 && y == width - x)));
  });
}

Array random_input(Random& random, int most_axes, i64 most_samples) {
  const Dims shape = random.shape(static_cast<int>(random.between(0, most_axes)), most_samples);
  const DType dtype =
      random.pick({DType::boolean, DType::int8, DType::uint16, DType::float32, DType::float64});
  return random_patches(random, dtype, shape, random.pick({0.1, 0.3, 0.5, 0.7, 0.95}));
}

TEST_P(Label, AgreesWithAFloodFillForAnyRankLayoutAndOptions) {
  const Context context = make_context();
  for_seeds(runs_kernels() ? 300 : 1000, [&](Random& random) {
    const Array input = scattered(context, random_input(random, 5, 5000), random);
    const LabelOptions options = random_label_options(random, input.rank());
    ASSERT_TRUE(is_right(label(context, input, options), input, options));
  });
}

TEST_P(Label, JoinsAllNeighboursAlongEightAxes) {
  Random random(1);
  const Array input = random_patches(random, DType::uint8, {2, 3, 2, 3, 2, 2, 3, 4}, 0.02);
  for (const int connectivity : {3, 8}) {
    const LabelOptions options{.connectivity = connectivity};
    EXPECT_TRUE(is_right(label(make_context(), input, options), input, options));
  }
}

TEST_P(Label, ADiagonalNeedsCorners) {
  const Array identity = picture(4, 4, std::equal_to{});
  EXPECT_EQ(label(make_context(), identity).count, 4);
  EXPECT_EQ(label(make_context(), identity, {.connectivity = 2}).count, 1);
}

TEST_P(Label, HardPatternsInTheShortestLaunches) {
  const Context context = make_choppy_context();
  Random random(2);
  const Array checkerboard = picture(300, 301, [](i64 y, i64 x) { return (x + y) % 2 == 0; });
  const Array column = picture(40'000, 2, [](i64 /*y*/, i64 x) { return x == 0; });
  for (const Array& input : {spiral(301), checkerboard, column, staircase(300),
                             random_patches(random, DType::boolean, {40, 50, 60}, 0.5)}) {
    for (const int connectivity : {1, 2}) {
      const LabelOptions options{.connectivity = connectivity};
      EXPECT_TRUE(is_right(label(context, input, options), input, options));
    }
  }
}

TEST_P(Label, LargeHardPatterns) {
  const Context context = make_context();
  EXPECT_EQ(label(context, spiral(4096)).count, 1);
  EXPECT_EQ(label(context, staircase(2048)).count, 1);
  const Array checkerboard = picture(4096, 4096, [](i64 y, i64 x) { return (x + y) % 2 == 0; });
  EXPECT_EQ(label(context, checkerboard).count, 4096 * 2048);
  EXPECT_EQ(label(context, checkerboard, {.connectivity = 2}).count, 1);
  Random random(3);
  const Array speckle = random_patches(random, DType::boolean, {130, 140, 150}, 0.32);
  EXPECT_TRUE(is_right(label(context, speckle), speckle));
}

TEST_P(Label, WritesAnyIntegerTypeThatHoldsTheCount) {
  const Context context = make_context();
  const Array dots = picture(30, 1000, [](i64 y, i64 x) { return y % 2 == 0 && x % 60 == 0; });
  for (const DType dtype : {DType::uint8, DType::int16, DType::uint32, DType::int64})
    EXPECT_TRUE(is_right(label(context, dots, {.dtype = dtype}), dots, {.dtype = dtype})) << dtype;
}

TEST_P(Label, RefusesACountTooLargeForItsTypeAndLeavesOutAlone) {
  const Array dots = picture(512, 512, [](i64 y, i64 x) { return y % 2 == 0 && x % 2 == 0; });
  const Array out = Array::zeros(DType::uint16, dots.shape());
  for (const Context& context : {make_context(), make_context({.memory_limit = 200 * KiB})}) {
    EXPECT_EQ(label(context, dots).count, 65536);
    EXPECT_TRUE(throws<ValueError>([&] { label(context, dots, out, {}); }, {"65536", "uint16", "65535"}));
    EXPECT_TRUE(same_bits(out, Array::zeros(DType::uint16, dots.shape())));
  }
}

TEST(LabelOptions, BadOnesAreNamed) {
  const Context context;
  const Array mask = Array::zeros(DType::boolean, {2, 3});
  const auto with = [&](const LabelOptions& options) { return [=] { label(context, mask, options); }; };
  EXPECT_TRUE(throws<ValueError>(with({.connectivity = 0}), {"connectivity", "1 to 2", "0"}));
  EXPECT_TRUE(throws<ValueError>(with({.connectivity = 2, .axes = {1}}), {"connectivity", "1 to 1"}));
  EXPECT_TRUE(throws<ValueError>(with({.axes = {2}}), {"axis"}));
  EXPECT_TRUE(throws<TypeError>(with({.dtype = DType::float32}), {"dtype", "float32"}));
  EXPECT_TRUE(throws<TypeError>([&] { label(context, mask, mask, {}); }, {"out", "bool"}));
  EXPECT_TRUE(throws<ValueError>([&] { label(context, mask, Array(DType::int32, {3, 2}), {}); }, {"out"}));
}

TEST_P(Label, BlocksOfAnySizeGiveTheIdsOfTheWhole) {
  const Context context = make_context();
  for_seeds(runs_kernels() ? 40 : 500, [&](Random& random) {
    const Array input = scattered(context, random_input(random, 4, 3000), random);
    LabelOptions options = random_label_options(random, input.rank());
    options.dtype = random.pick({DType::int32, DType::int64});
    const Rule rule(input.dtype(), input.shape(), options);
    const i64 most_samples = 1 + input.size() / random.between(2, runs_kernels() ? 8 : 40);
    ASSERT_TRUE(is_right(run(context, rule, input, nullptr, options.dtype, most_samples), input, options));
  });
}

TEST_P(Label, AnArrayOnTheDeviceThatLeavesNoRoomIsRefusedWithTheBytesNeeded) {
  if (!runs_kernels()) GTEST_SKIP() << "the CPU has no limit";
  const Array mask = make_context().to_device(Array::zeros(DType::boolean, {500, 500}));
  EXPECT_TRUE(
      throws<OutOfMemory>([&] { label(make_context({.memory_limit = 500'000}), mask); }, {"1000000 bytes"}));
}

TEST_P(Label, LargeLineOfMoreThanTwoBillionSamples) {
  const Context context = make_context();
  constexpr i64 size = (i64{1} << 31) + 8;
  const Array line = context.empty(DType::uint8, {size});
  const Array one = array_of<u8>({1}, {});
  Job(context, {}).fill_bytes(line, 0);
  for (const i64 index : {i64{0}, size - 1}) context.copy(one, line.indexed(0, index));
  {
    const Components found = label(context, line, {.dtype = DType::uint8});
    EXPECT_EQ(found.count, 2);
    EXPECT_EQ(values_of<int>(found.labels.sliced(0, 0, size, size - 1)), (std::vector{1, 2}));
  }
  release_cached_memory();
}

TEST_P(Label, TinyEveryKernel) {
  const Context context = make_context();
  Random random(4);
  const Array values = random_patches(random, DType::uint16, {9, 12, 41}, 0.6);
  const LabelOptions options{.connectivity = 3, .by_value = true};
  EXPECT_TRUE(is_right(label(context, values), values));
  const View turned = values.sliced(0, 0, 3).transposed({2, 0, 1});
  EXPECT_TRUE(is_right(label(context, turned, options), turned, options));
  const Rule rule(values.dtype(), values.shape(), {});
  EXPECT_TRUE(is_right(run(context, rule, values, nullptr, {}, values.size() - 1), values));
}

TEST_P(FillHoles, AgreesWithAFloodFillWholeAndInBlocks) {
  const Context context = make_context();
  for_seeds(runs_kernels() ? 100 : 1000, [&](Random& random) {
    const Array mask = scattered(context, random_input(random, 4, 5000), random);
    const LabelOptions chosen = random_label_options(random, mask.rank());
    const FillHolesOptions options{chosen.connectivity, chosen.axes};
    const Array expected = reference_fill_holes(mask, options);
    ASSERT_TRUE(same_bits(fill_holes(context, mask, options), expected)) << mask.shape();
    const i64 most_samples = 1 + mask.size() / random.between(2, runs_kernels() ? 4 : 20);
    ASSERT_TRUE(same_bits(run(context, Rule(mask.shape(), options), mask, nullptr, {}, most_samples).labels,
                          expected));
  });
}

TEST_P(FillHoles, FollowsASpiralToItsMiddle) {
  const Array open = spiral(401);
  EXPECT_TRUE(same_bits(fill_holes(make_context(), open), open));
  open.data<bool>()[401] = true;
  EXPECT_TRUE(same_bits(fill_holes(make_context(), open), picture(401, 401, [](i64, i64) { return true; })));
}

TEST_P(FillHoles, TinyHoleLeaksThroughACorner) {
  const Array diamond = picture(3, 3, [](i64 y, i64 x) { return (x + y) % 2 == 1; });
  EXPECT_EQ(values_of<int>(fill_holes(make_context(), diamond)), (std::vector{0, 1, 0, 1, 1, 1, 0, 1, 0}));
  EXPECT_TRUE(same_bits(fill_holes(make_context(), diamond, {.connectivity = 2}), diamond));
}

}  // namespace
}  // namespace voxpace::test
