#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "ops/segment/distance/reference.hpp"
#include "support/devices.hpp"
#include "voxpace/distance.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(ExpandLabels);
VOXPACE_KERNEL_SUITE(ExpandLabelsStreaming);

constexpr double everywhere = std::numeric_limits<double>::infinity();

TEST_P(ExpandLabels, TinyLabelsNearAndFar) {
  const Array labels = Array::zeros(DType::int32, {90, 16});
  labels.data<i32>()[3] = 9;
  labels.data<i32>()[2 * 16 + 11] = -4;
  EXPECT_TRUE(same_bits(expand_labels(make_context(), labels, everywhere),
                        reference_expand_labels(labels, everywhere)));
  const View corner = labels.sliced(0, 0, 9);
  const DistanceOptions irregular{.spacing = {1, std::numbers::e}};
  EXPECT_TRUE(same_bits(expand_labels(make_context(), corner, 7, irregular),
                        reference_expand_labels(corner, 7, irregular)));
}

TEST_P(ExpandLabels, KeepsWideLabelsOnEitherSideOfThirtyTwoBits) {
  for (const i64 label : {i64{2}, (i64{1} << 32) - 1, i64{1} << 32, i64{-1}}) {
    const std::vector<i64> found =
        values_of<i64>(expand_labels(make_context(), array_of<i64>({0, label, 0, 3, 0, 0}), 1));
    EXPECT_EQ(found, (std::vector<i64>{label, label, std::min<i64>(label, 3), 3, 3, 0}));
  }
}

TEST_P(ExpandLabels, GivesATieToTheSmallestLabel) {
  const Context context = make_context();
  const Array labels = array_of<i32>({5, 0, 0, 0, -2, 0, 7, 0, 3});
  const std::vector<i32> right{5, 5, -2, -2, -2, -2, 7, 3, 3};
  EXPECT_EQ(values_of<i32>(expand_labels(context, labels, 2)), right);
  EXPECT_EQ(values_of<i32>(expand_labels(context, labels.flipped(0), 2).flipped(0)), right);

  // Five steps along one axis are as far as three along it and four along the other, in any unit.
  for (const auto& [straight, slanted] : {std::pair{1, 2}, {2, 1}}) {
    const Array pair = Array::zeros(DType::int32, {5, 6});
    pair.data<i32>()[5] = straight;
    pair.data<i32>()[4 * 6 + 3] = slanted;
    EXPECT_EQ(values_of<i32>(expand_labels(context, pair, 0.5, {.spacing = {0.1}})).front(), 1);
  }
}

TEST_P(ExpandLabels, IncludesTheDistanceItselfDespiteRounding) {
  const Context context = make_context();
  const Array line = array_of<i32>({4, 0, 0, 0, 0});
  EXPECT_EQ(values_of<i32>(expand_labels(context, line, 0.3, {.spacing = {0.1}})),
            (std::vector<i32>{4, 4, 4, 4, 0}));
  EXPECT_EQ(values_of<i32>(expand_labels(context, line, 2.999999)), (std::vector<i32>{4, 4, 4, 0, 0}));
  EXPECT_TRUE(same_bits(expand_labels(context, line, 0), line));
  const Array cube = array_of<i32>({4, 0, 0, 0, 0, 0, 0, 0}, {2, 2, 2});
  EXPECT_EQ(values_of<i32>(expand_labels(context, cube, std::numbers::sqrt3)).back(), 4);
}

TEST_P(ExpandLabels, AgreesWithTheDefinitionInAnyLayout) {
  for_seeds(200, [](Random& random) {
    const Dims shape = random.shape(static_cast<int>(random.between(1, 4)), 5000);
    const bool is_irregular = random.chance(0.3);
    DistanceOptions options{.spacing = {}, .axes = Dims{}};
    for (int axis = 0; axis < shape.size(); ++axis) {
      options.spacing.push_back(is_irregular ? random.real(0.2, 3)
                                             : random.pick({1.0, 1.0, 1.0, 2.0, 0.5, 0.3}));
      if (random.chance(0.85)) options.axes.listed->push_back(axis);
    }
    const Array labels = with_labels(random, all_dtypes.at(random.between(0, 10)), shape,
                                     random.pick<i64>({0, 2, 6, 40, 200}));
    const double distance = random.pick({0.4, 1.0, 2.0, 5.0, 30.0, 100.0, everywhere});
    const Context context = make_context();
    EXPECT_TRUE(same_bits(expand_labels(context, scattered(context, labels, random), distance, options),
                          reference_expand_labels(labels, distance, options)))
        << shape << " " << labels.dtype() << " " << distance;
  });
}

TEST_P(ExpandLabels, BreaksTiesAlikeFarFromTheLabels) {
  Random random(2);
  for (const DType dtype : {DType::int32, DType::uint64}) {
    // Labels on a lattice leave whole rows and columns of ties.
    const Array labels = Array::zeros(dtype, {901, 41});
    const View lattice = labels.sliced(0, 0, 901, 300).sliced(1, 0, 41, 20);
    Context().copy(with_zeros(random, dtype, lattice.shape(), 2), lattice);
    for (const double distance : {140.0, 150.0, everywhere})
      EXPECT_TRUE(same_bits(expand_labels(make_choppy_context(), labels, distance),
                            reference_expand_labels(labels, distance)));
  }
}

TEST_P(ExpandLabels, ReachesAlongALineWhoseSquarePassesThirtyTwoBits) {
  Random random(3);
  for (const Dims& shape : {Dims{200000}, Dims{100000, 2}}) {
    const Array labels = with_labels(random, DType::int32, shape, 2);
    for (const double distance : {20000.0, 70000.0})
      EXPECT_TRUE(same_bits(expand_labels(make_context(), labels, distance),
                            reference_expand_labels(labels, distance)));
  }
}

TEST_P(ExpandLabelsStreaming, BreaksTiesAlikeWithinAnyLimit) {
  Random random(4);
  for (const DType dtype : {DType::int32, DType::int64}) {
    const Array labels = with_labels(random, dtype, {80, 20, 24}, 30);
    for (const double distance : {2.0, everywhere}) {
      const Array right = reference_expand_labels(labels, distance);
      for (const i64 limit : {50 * KiB, 400 * KiB}) {
        const Context context = make_context({.memory_limit = limit});
        EXPECT_TRUE(same_bits(expand_labels(context, labels, distance), right));
        EXPECT_LE(context.last_run().peak_device_bytes, limit);
        const View turned = Context().to_host(labels).transposed({1, 2, 0});
        expand_labels(context, turned, turned, distance);
        EXPECT_TRUE(same_bits(turned, right.transposed({1, 2, 0})));
      }
    }
  }
}

TEST_P(ExpandLabelsStreaming, CutsLongLinesIfTheReachIsShort) {
  Random random(5);
  for (const Dims& shape : {Dims{2, 40000}, Dims{40000, 2}}) {
    const Array labels = with_labels(random, DType::int32, shape, 40);
    const Array right = reference_expand_labels(labels, 50);
    const Context context = make_context({.memory_limit = 200 * KiB});
    EXPECT_TRUE(
        throws<OutOfMemory>([&] { expand_labels(context, labels, everywhere); }, {"40000 samples", "bytes"}));
    expand_labels(context, labels, labels, 50);
    EXPECT_TRUE(same_bits(labels, right));
  }
}

TEST(ExpandLabelsOptions, AreChecked) {
  const Array labels = Array::zeros(DType::uint16, {3, 4});
  EXPECT_TRUE(throws<ValueError>([&] { expand_labels(Context(), labels, -1); }, {"distance", "-1"}));
  EXPECT_TRUE(
      throws<ValueError>([&] { expand_labels(Context(), labels, std::nan("")); }, {"distance", "nan"}));
  EXPECT_TRUE(throws<ValueError>([&] { expand_labels(Context(), labels, 5, {.spacing = {1e-12, 1}}); },
                                 {"distance", "2^30"}));
  EXPECT_TRUE(throws<TypeError>([&] { expand_labels(Context(), labels, Array(DType::int32, {3, 4}), 1); },
                                {"out", "uint16"}));
}

}  // namespace
}  // namespace voxpace::test
