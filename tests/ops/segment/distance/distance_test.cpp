#include "voxpace/distance.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/shape.hpp"
#include "ops/segment/distance/reference.hpp"
#include "runtime/job.hpp"
#include "support/devices.hpp"
#include "voxpace/compare.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(Distance);
VOXPACE_KERNEL_SUITE(DistanceStreaming);

constexpr f32 infinity = std::numeric_limits<f32>::infinity();
/// As docs/distance.md states.
constexpr double tolerance = 5e-7;

/// With no tolerance, each result must be the float32 nearest to the true distance.
testing::AssertionResult is_right(const View& found, const View& mask, const DistanceOptions& options = {},
                                  double relative_error = 0) {
  const std::vector<f32> values = values_of<f32>(found);
  const std::vector<double> right = values_of<double>(reference_distance(mask, options));
  if (found.dtype() != DType::float32 || found.shape() != mask.shape()) return testing::AssertionFailure();
  for (std::size_t i = 0; i < right.size(); ++i) {
    if (values[i] == static_cast<f32>(right[i]) || std::abs(values[i] / right[i] - 1) <= relative_error)
      continue;
    return testing::AssertionFailure()
           << "in shape " << mask.shape() << ", element " << i << " is " << values[i] << ", not " << right[i];
  }
  return testing::AssertionSuccess();
}

template <class Predicate>
Array mask_where(i64 height, i64 width, const Predicate& is_set) {
  const Array mask(DType::boolean, {height, width});
  for (i64 i = 0; i < mask.size(); ++i) mask.data<bool>()[i] = is_set(i / width, i % width);
  return mask;
}

Array ones_after_a_zero(const Dims& shape) {
  const Array mask(DType::uint8, shape);
  std::fill_n(mask.data<u8>(), mask.size(), 1);
  *mask.data<u8>() = 0;
  return mask;
}

TEST_P(Distance, TinyMasksWithNearAndFarZeros) {
  Random random(1);
  for (const auto& [shape, zeros] : {std::pair<Dims, i64>{{2, 20, 17}, 20}, {{160, 3}, 1}}) {
    const Array mask = with_zeros(random, DType::boolean, shape, zeros);
    EXPECT_TRUE(is_right(distance(make_context(), mask), mask));
  }
  const Array rows_across_tiles = with_zeros(random, DType::boolean, {1, 8300}, 3);
  const DistanceOptions rows{.axes = {1}};
  EXPECT_TRUE(is_right(distance(make_context(), rows_across_tiles, rows), rows_across_tiles, rows));
}

TEST_P(Distance, IsInfiniteWithoutAZero) {
  const Context context = make_context();
  EXPECT_EQ(values_of<f32>(distance(context, array_of<u8>({1, 1, 1, 1}, {2, 2}))), std::vector(4, infinity));
  EXPECT_EQ(values_of<f32>(distance(context, array_of<u8>({1, 1, 0, 1}, {2, 2}), {.axes = {1}})),
            (std::vector<f32>{infinity, infinity, 0, 1}));
  EXPECT_EQ(values_of<f32>(distance(context, array_of<u8>({7}, {}))), std::vector{infinity});
  EXPECT_EQ(values_of<f32>(distance(context, array_of<u8>({0, 7}), {.axes = Dims{}})),
            (std::vector<f32>{0, infinity}));
}

TEST_P(Distance, ReachesTheFarCorner) {
  EXPECT_EQ(values_of<f32>(distance(make_context(), ones_after_a_zero({3, 1100}))).back(), 1099.0018F);
  EXPECT_EQ(values_of<f32>(distance(make_context(), ones_after_a_zero({1100, 3}))).back(), 1099.0018F);
}

TEST_P(Distance, CountsEverySampleOfALongLine) {
  for (const Dims& shape : {Dims{65537}, Dims{70001}, Dims{70001, 2}}) {
    const std::vector<f32> found =
        values_of<f32>(distance(make_context(), ones_after_a_zero(shape), {.axes = {0}}));
    for (i64 x = 0; x < shape[0]; ++x) ASSERT_EQ(found[x * shape.size()], static_cast<f32>(x));
  }
}

TEST_P(Distance, StaysWithinItsToleranceFarAway) {
  Random random(2);
  for (const Dims& shape : {Dims{3, 90000}, Dims{90000, 3}, Dims{9000, 20}, Dims{5, 20011}}) {
    const Array mask = with_zeros(random, DType::uint8, shape, 3);
    EXPECT_TRUE(is_right(distance(make_context(), mask), mask, {}, tolerance));
  }
}

TEST_P(Distance, IsTheNearestFloatForAnyShapeAndAxes) {
  for_seeds(150, [](Random& random) {
    const Dims shape = random.shape(static_cast<int>(random.between(1, 5)), 4000);
    Dims axes;
    for (int axis = shape.size() - 1; axis >= 0; --axis) {
      if (random.chance(0.8)) axes.push_back(axis);
    }
    const DType dtype = runs_kernels() ? DType::uint8 : all_dtypes.at(random.between(0, 10));
    const Array mask = with_zeros(random, dtype, shape, random.pick<i64>({0, 1, 2, 5, 30, 300}));
    const Context context = make_context();
    EXPECT_TRUE(
        is_right(distance(context, scattered(context, mask, random), {.axes = axes}), mask, {.axes = axes}));
  });
}

TEST_P(Distance, FollowsAnySpacing) {
  for_seeds(60, [](Random& random) {
    const Dims shape = random.shape(static_cast<int>(random.between(1, 4)), 20000);
    const double decades = random.pick({0.3, 1.0, 6.0});
    DistanceOptions options{.spacing = {}};
    for (int axis = 0; axis < shape.size(); ++axis)
      options.spacing.push_back(std::pow(10, random.real(-decades, decades)));
    const Array mask = with_zeros(random, DType::uint8, shape, random.pick<i64>({1, 5, 50}));
    EXPECT_TRUE(is_right(distance(make_context(), mask, options), mask, options, tolerance));
  });
}

// At the centre of a ring every zero is a candidate. Beside a slope each sample has another.
TEST_P(Distance, IsExactWhereManyZerosCompete) {
  const auto off_ring = [](i64 y, i64 x) { return std::lround(std::hypot(y - 170, x - 20)) != 150; };
  const auto off_slope = [](i64 y, i64 x) { return y != 9 * x; };
  const auto off_combs = [](i64 y, i64 x) { return y > 100 || x != y % 7 * 6; };
  for (const Array& mask :
       {mask_where(400, 41, off_ring), mask_where(600, 41, off_slope), mask_where(500, 41, off_combs)}) {
    EXPECT_TRUE(is_right(distance(make_choppy_context(), mask), mask));
    const Array turned = Context().to_host(mask.transposed({1, 0}));
    EXPECT_TRUE(is_right(distance(make_context(), turned), turned));
  }
}

TEST_P(Distance, MixesNearAndFarPassesInAnyOrder) {
  Random random(3);
  for (const Dims& shape : {Dims{200, 5, 17}, Dims{5, 200, 17}, Dims{150, 150, 2}, Dims{140, 2, 140, 2}}) {
    const Array mask = with_zeros(random, DType::uint8, shape, 3);
    EXPECT_TRUE(is_right(distance(make_context(), mask), mask));
  }
}

TEST_P(Distance, TakesNegativeZeroAsZeroAndNanAsNot) {
  const Array mask = array_of<f32>({std::numeric_limits<f32>::quiet_NaN(), 1e-45F, -0.0F, -1});
  EXPECT_EQ(values_of<f32>(distance(make_context(), mask)), (std::vector<f32>{2, 1, 0, 1}));
}

TEST_P(Distance, RunsAsAPartOfAJob) {
  Random random(4);
  const Array image = with_zeros(random, DType::uint8, {300, 40}, 2);
  Job job(make_context(), {image});
  const Array mask = compare(job.part(0.2), job.to_device(image), Comparison::not_equal, 0);
  const Array found = distance(job.part(0.8), mask);
  job.finish();
  EXPECT_TRUE(job.holds(found));
  EXPECT_TRUE(is_right(found, image));
}

TEST_P(Distance, LargeDiscHasTheBitsOfTheCpu) {
  const Array disc =
      mask_where(4096, 4096, [](i64 y, i64 x) { return std::hypot(y - 2048, x - 2048) < 2040; });
  const Context context = make_context({.budget = Milliseconds(1)});
  for (const DistanceOptions& options : {DistanceOptions{}, DistanceOptions{.spacing = {1.3, 0.7}}}) {
    const Array found = distance(context, disc, options);
    EXPECT_FLOAT_EQ(values_of<f32>(found)[2048 * 4096 + 2048], 2040 * options.spacing.back());
    if (runs_kernels()) {
      EXPECT_TRUE(same_bits(found, distance(Context(), disc, options)));
    }
  }
}

TEST_P(DistanceStreaming, HasTheSameBitsWithinAnyLimit) {
  Random random(5);
  const DistanceOptions options{.spacing = {2.1, 0.37, 0.61}};
  const Array mask = with_zeros(random, DType::uint8, {90, 30, 40}, 4);
  for (const View& view : {View(mask), mask.transposed({2, 1, 0})}) {
    const Array whole = distance(make_context(), view, options);
    for (const i64 limit : {30 * KiB, 200 * KiB}) {
      const Context context = make_context({.memory_limit = limit});
      EXPECT_TRUE(same_bits(distance(context, view, options), whole));
      EXPECT_LE(context.last_run().peak_device_bytes, limit);
    }
  }
}

TEST_P(DistanceStreaming, SaysWhatALineNeeds) {
  for (const Dims& shape : {Dims{64000}, Dims{64000, 2}, Dims{2, 64000}}) {
    const Array mask = ones_after_a_zero(shape);
    EXPECT_TRUE(throws<OutOfMemory>([&] { distance(make_context({.memory_limit = 100000}), mask); },
                                    {"memory_limit is 100000", "64000 samples", "640000 bytes"}));
    EXPECT_EQ(values_of<f32>(distance(make_context({.memory_limit = 640000}), mask)).back(), 63999);
  }
}

TEST_P(DistanceStreaming, NeedsLittleMoreThanACopyOfTheResult) {
  Random random(6);
  const Context context = make_context();
  const Array mask = context.to_device(with_zeros(random, DType::uint8, {128, 128, 32}, 2));
  const Array out = context.empty(DType::float32, mask.shape());
  release_cached_memory();
  distance(context, mask, out);
  EXPECT_LE(context.last_run().peak_device_bytes, out.nbytes() * 11 / 10);
}

TEST(DistanceOptions, AreChecked) {
  const Array mask = ones_after_a_zero({3, 4, 5});
  const auto with = [&](const DistanceOptions& options) {
    return [=] { distance(Context(), mask, options); };
  };
  EXPECT_TRUE(throws<ValueError>(with({.spacing = {1, 0, 1}}), {"spacing", "above 0"}));
  EXPECT_TRUE(throws<ValueError>(with({.spacing = {std::nan("")}}), {"spacing", "nan"}));
  EXPECT_TRUE(throws<ValueError>(with({.spacing = {1, 2}}), {"spacing has 2 values", "3 axes"}));
  EXPECT_TRUE(throws<ValueError>(with({.spacing = {1e-15, 1, 1e15}}), {"spacing", "float32"}));
  EXPECT_TRUE(throws<ValueError>(with({.spacing = {1e300}}), {"spacing", "float32"}));
  EXPECT_TRUE(throws<ValueError>(with({.axes = {3}}), {"3"}));
  EXPECT_TRUE(throws<TypeError>([&] { distance(Context(), mask, mask); }, {"out", "float32"}));
}

TEST(DistanceOptions, SpacingFollowsTheOrderOfAxes) {
  const Array mask = ones_after_a_zero({2, 2, 2});
  const Array listed = distance(Context(), mask, {.spacing = {3, 4}, .axes = {-1, 0}});
  EXPECT_EQ(values_of<f32>(listed.indexed(1, 0)), (std::vector<f32>{0, 3, 4, 5}));
  EXPECT_TRUE(same_bits(distance(Context(), mask, {.spacing = {4, 9, 3}, .axes = {-1, 0}}), listed));
}

}  // namespace
}  // namespace voxpace::test
