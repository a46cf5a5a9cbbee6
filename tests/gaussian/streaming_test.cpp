#include <algorithm>
#include <limits>

#include "gaussian/reference.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

VOXPACE_KERNEL_SUITE(GaussianStreaming);

TEST_P(GaussianStreaming, IsAccurateWithinAnyLimitForAnyLayoutAndInPlace) {
  for_seeds(16, [&](Random& random) {
    const i64 limit = random.between(32 * KiB, 96 * KiB);
    const Context context = make_context({.memory_limit = limit});
    const Array input =
        random.array(DType::float32, random.pick<Dims>({{150, 170}, {24, 33, 32}, {7000, 4}}));
    GaussianOptions options{.order = {}, .mode = {}, .cval = 0.5};
    for (int axis = 0; axis < input.rank(); ++axis) {
      options.sigma.push_back(random.pick({0, 4, 30}));
      options.order.push_back(options.sigma.back() > 0 ? random.pick({0, 0, 1, 2}) : 0);
      options.mode.push_back(all_modes[random.between(0, 4)]);
    }
    const Array source = scattered(Context(), input, random);
    const Array out = random.chance(0.5) ? source : scattered(Context(), input, random);
    gaussian(context, source, out, options);
    ASSERT_TRUE(is_accurate(out, input, options));
    ASSERT_LE(context.last_run().peak_device_bytes, limit);
  });
}

TEST_P(GaussianStreaming, CutsALongLineWithEveryBorderIntoAnOverlappingArray) {
  const Context context = make_context({.memory_limit = 64 * KiB});
  const Array values = Random(1).array(DType::float32, {20001});
  for (const BorderMode mode : all_modes) {
    for (const double sigma : {5, 150}) {
      const GaussianOptions options{.sigma = {sigma}, .mode = {mode}, .cval = 1};
      const Array both = Context().to_host(values);
      gaussian(context, both.sliced(0, 0, 20000), both.sliced(0, 1, 20001), options);
      ASSERT_TRUE(is_accurate(both.sliced(0, 1, 20001), values.sliced(0, 0, 20000), options));
    }
  }
  EXPECT_TRUE(throws<OutOfMemory>([&] { gaussian(context, values, {.sigma = {5000}}); }, {"memory_limit"}));
}

TEST_P(GaussianStreaming, RoundsIntegersOnce) {
  const Array input = Random(1).array(DType::uint8, {200, 200});
  const GaussianOptions options{.sigma = {4}, .dtype = DType::uint8};
  const Array result = gaussian(make_context({.memory_limit = 64 * KiB}), input, options);
  EXPECT_TRUE(near(result, reference_gaussian(input, options).values, 0.51));
}

TEST_P(GaussianStreaming, KeepsBadSamplesLocal) {
  const Array input = Random(1).array(DType::float32, {200, 200});
  input.data<f32>()[20100] = std::numeric_limits<f32>::quiet_NaN();
  for (const NanPolicy nan : {NanPolicy::propagate, NanPolicy::omit}) {
    const GaussianOptions options{.sigma = {2}, .mode = {BorderMode::wrap, BorderMode::reflect}, .nan = nan};
    const Context context = make_context({.memory_limit = 128 * KiB});
    EXPECT_TRUE(near(gaussian(context, input, options),
                     values_of<double>(gaussian(Context(), input, options)), 3e-5));
    EXPECT_GT(context.last_run().launches, 0);
  }
}

TEST_P(GaussianStreaming, ReportsProgressAndCanBeCancelled) {
  const Array input = Random(1).array(DType::float32, {200, 200});
  std::vector<double> seen;
  double stop = 2;
  const auto watch = [&](double fraction) {
    seen.push_back(fraction);
    return fraction < stop;
  };
  const Context context = make_context({.memory_limit = 64 * KiB, .progress = watch});
  gaussian(context, input, {.sigma = {4}});
  EXPECT_TRUE(std::ranges::is_sorted(seen));
  EXPECT_EQ(std::ranges::count(seen, 1.0), 1);
  stop = 0.6;
  EXPECT_TRUE(throws<Cancelled>([&] { gaussian(context, input, {.sigma = {4}}); }));
}

}  // namespace
}  // namespace voxpace::test
