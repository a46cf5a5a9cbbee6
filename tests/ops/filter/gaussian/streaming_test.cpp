#include <algorithm>
#include <limits>

#include "ops/filter/gaussian/reference.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

VOXPACE_KERNEL_SUITE(GaussianStreaming);

/// Streams with a limit that the input passes, perhaps in place, and compares with a resident run.
testing::AssertionResult has_resident_bits(const Context& resident, i64 limit, const View& input,
                                           const GaussianOptions& options, Random& random) {
  ContextOptions limited = resident.options();
  limited.memory_limit = limit;
  const Context streamed(limited);
  const Array source = scattered(Context(), input, random);
  const Array expected = gaussian(resident, source, options);
  if (resident.last_run().peak_device_bytes <= limit) return testing::AssertionFailure() << "it would fit";
  const bool is_in_place = input.dtype() == expected.dtype() && random.chance(0.5);
  const Array out =
      is_in_place ? source : scattered(Context(), Array::zeros(expected.dtype(), input.shape()), random);
  gaussian(streamed, source, out, options);
  if (streamed.last_run().peak_device_bytes > limit)
    return testing::AssertionFailure() << "it passed its limit";
  return same_bits(out, expected);
}

TEST_P(GaussianStreaming, HasTheBitsOfAResidentRunWithinAnyLimitForAnyLayoutAndInPlace) {
  for_seeds(16, [&](Random& random) {
    const Array input =
        random.array(DType::float32, random.pick<Dims>({{150, 170}, {24, 33, 32}, {2000, 12}}));
    GaussianOptions options{.order = {}, .mode = {}, .cval = 0.5};
    for (int axis = 0; axis < input.rank(); ++axis) {
      options.sigma.push_back(random.pick<double>({0, 1, 4, 30}));
      options.order.push_back(options.sigma.back() > 0 ? random.pick({0, 0, 1, 2}) : 0);
      options.mode.push_back(all_modes[random.between(0, 4)]);
    }
    ASSERT_TRUE(
        has_resident_bits(make_context(), random.between(32 * KiB, 90 * KiB), input, options, random));
  });
}

TEST_P(GaussianStreaming, CutsLongLinesWithoutChangingABit) {
  Random random(1);
  // A direct filter, coarser grids, a recursion with halos and one with carries, along rows and down columns.
  for (const auto& [shape, limit] : {std::pair{Dims{60007}, 440 * KiB}, {{5003, 9}, 48 * KiB}}) {
    const Array input = random.array(DType::float32, shape);
    for (const double sigma : {1, 5, 6, 200, 900, 20000}) {
      for (const BorderMode mode : all_modes) {
        SCOPED_TRACE(testing::Message()
                     << shape << ", sigma " << sigma << ", mode " << static_cast<int>(mode));
        const GaussianOptions options{.sigma = {sigma},
                                      .mode = {mode},
                                      .cval = 1,
                                      .axes = {0},
                                      .method = sigma == 5 || sigma == 900 ? GaussianMethod::young_van_vliet
                                                                           : GaussianMethod::automatic};
        EXPECT_TRUE(has_resident_bits(make_context(), limit, input, options, random));
      }
    }
  }
}

TEST_P(GaussianStreaming, KeepsTheBitsOfSpotsOnAFlatGround) {
  Random random(1);
  std::vector<double> values(60007, 100);
  for (int spot = 0; spot < 30; ++spot) values[random.between(0, 60006)] = random.real(-1e3, 1e3);
  for (const double sigma : {1, 5, 900}) {
    EXPECT_TRUE(has_resident_bits(make_context(), 256 * KiB, array_as(DType::float32, values, {60007}),
                                  {.sigma = {sigma}}, random));
  }
}

// A slab of these is too small to be taken in stretches, as the whole is.
TEST_P(GaussianStreaming, KeepsTheBitsOfLargeThinArrays) {
  Random random(1);
  for (const auto& [shape, sigma] : {std::pair{Dims{30'000, 9}, 2.0}, {{280'000}, 12.0}}) {
    EXPECT_TRUE(has_resident_bits(make_context(), 256 * KiB, random.array(DType::float32, shape),
                                  {.sigma = {sigma}, .mode = {BorderMode::wrap}}, random));
  }
}

TEST_P(GaussianStreaming, PassesThroughOnceWhereHalosAreShort) {
  Random random(1);
  const Array input = random.array(DType::float32, {90, 150, 20});
  for (const BorderMode mode : {BorderMode::wrap, BorderMode::constant}) {
    const GaussianOptions options{.sigma = {0.6}, .mode = {mode}, .cval = 1};
    const Array out = Array::zeros(DType::float32, input.shape());
    const Array expected = gaussian(make_context(), input, options);
    // What has been written is final.
    const Context context =
        make_context({.memory_limit = 600 * KiB, .progress = [](double done) { return done < 0.45; }});
    ASSERT_TRUE(throws<Cancelled>([&] { gaussian(context, input, out, options); }));
    EXPECT_TRUE(same_bits(out.indexed(0, 0), expected.indexed(0, 0)));
    EXPECT_TRUE(same_bits(gaussian(make_context({.memory_limit = 600 * KiB}), input, options), expected));
  }
}

TEST_P(GaussianStreaming, StaysAccurateWhereNotEvenItsPiecesFit) {
  const Array values = Random(1).array(DType::float32, {20001});
  for (const BorderMode mode : all_modes) {
    const GaussianOptions options{
        .sigma = {5}, .mode = {mode}, .cval = 1, .method = GaussianMethod::young_van_vliet};
    const Array both = Context().to_host(values);
    gaussian(make_context({.memory_limit = 32 * KiB}), both.sliced(0, 0, 20000), both.sliced(0, 1, 20001),
             options);
    ASSERT_TRUE(is_accurate(both.sliced(0, 1, 20001), values.sliced(0, 0, 20000), options));
  }
  const Context cramped = make_context({.memory_limit = 4 * KiB});
  EXPECT_TRUE(throws<OutOfMemory>([&] { gaussian(cramped, values, {.sigma = {5000}}); }, {"memory_limit"}));
}

TEST_P(GaussianStreaming, GivesTheIntegersOfAResidentRun) {
  Random random(1);
  const Array input = random.array(DType::uint8, {200, 200});
  EXPECT_TRUE(
      has_resident_bits(make_context(), 64 * KiB, input, {.sigma = {4}, .dtype = DType::uint8}, random));
}

TEST_P(GaussianStreaming, KeepsNonFiniteLocalWhereverItMeetsThem) {
  for_seeds(8, [&](Random& random) {
    const Array input = random.array(DType::float32, {200, 200});
    input.data<f32>()[random.pick<i64>({0, 20100, 39999})] = std::numeric_limits<f32>::quiet_NaN();
    const GaussianOptions options{
        .sigma = {2},
        .mode = {BorderMode::wrap, random.pick({BorderMode::wrap, BorderMode::reflect})},
        .nan = random.pick({NanPolicy::propagate, NanPolicy::omit})};
    const Context context = make_context({.memory_limit = 240 * KiB});
    const Array source = Context().to_host(input);
    const Array out = random.chance(0.5) ? source : Array(DType::float32, input.shape());
    gaussian(context, source, out, options);
    ASSERT_TRUE(near(out, values_of<double>(gaussian(Context(), input, options)), 3e-5));
    ASSERT_GT(context.last_run().launches, 0);
  });
}

TEST_P(GaussianStreaming, TakesNonFiniteWhoseHalosWouldNotFit) {
  Random random(1);
  for (const Dims& shape : {Dims{200, 200}, {40000}}) {
    const Array input = random.array(DType::float32, shape);
    input.data<f32>()[39999] = std::numeric_limits<f32>::infinity();
    const GaussianOptions options{.sigma = {shape.size() == 1 ? 3000.0 : 30.0}};
    EXPECT_TRUE(has_resident_bits(make_context(), 64 * KiB, input, options, random));
  }
}

TEST_P(GaussianStreaming, TakesAMask) {
  Random random(1);
  const Array input = random.array(DType::float32, {300, 200});
  for (const double sigma : {1, 9}) {
    const GaussianOptions options{.sigma = {sigma}, .mask = random.array(DType::boolean, input.shape())};
    const Context context = make_context({.memory_limit = 400 * KiB});
    EXPECT_TRUE(near(gaussian(context, input, options),
                     values_of<double>(gaussian(Context(), input, options)), 1e-6));
    EXPECT_GT(context.last_run().launches, 0);
  }
}

TEST_P(GaussianStreaming, ProgressWithNonFiniteRunsToTheEnd) {
  const Array input = Random(1).array(DType::float32, {200, 200});
  input.data<f32>()[0] = std::numeric_limits<f32>::quiet_NaN();
  double before_the_end = 0;
  const auto watch = [&](double fraction) {
    if (fraction < 1) before_the_end = fraction;
    return true;
  };
  gaussian(make_context({.memory_limit = 64 * KiB, .progress = watch}), input, {.sigma = {4}});
  EXPECT_GT(before_the_end, 0.9);
}

}  // namespace
}  // namespace voxpace::test
