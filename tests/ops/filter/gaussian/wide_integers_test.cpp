// 32- and 64-bit integers, which a GPU without float64 filters in fixed point.

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "core/shape.hpp"
#include "ops/filter/gaussian/block_passes.hpp"
#include "ops/filter/gaussian/reference.hpp"
#include "support/devices.hpp"
#include "voxpace/features.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(WideIntegers);

/// Elsewhere these are the float64 kernels, which other tests cover and a simulator takes long to compile.
#define SKIP_IF_SLOW_IN_FLOAT64(context) \
  if (compiles_slowly(context) && (context).device().has_float64) GTEST_SKIP() << "the device has float64"

TEST_P(WideIntegers, TinyMaskedMeansAndDerivativesAgreeWithTheCpu) {
  const Context context = make_context();
  SKIP_IF_SLOW_IN_FLOAT64(context);
  Random random(1);
  const Array input = random.array(DType::int32, {7, 9});
  const Array mask = random.array(DType::boolean, {9});
  constexpr double tolerance = 1e-12 * 0x1p31;
  for (const GaussianOptions& options :
       {GaussianOptions{.sigma = {1}, .mask = mask},
        {.sigma = {1.5}, .order = {1, 2}, .mode = {BorderMode::constant}, .cval = -1e9}}) {
    EXPECT_TRUE(near(gaussian(context, input, options),
                     values_of<double>(gaussian(Context(), input, options)), tolerance));
  }
  const std::vector<double> lengths = values_of<double>(gradient_magnitude(Context(), input, {.sigma = {1}}));
  EXPECT_TRUE(
      near(gradient_magnitude(context, input, {.sigma = {1}}), lengths, 2e-7 * std::ranges::max(lengths)));
}

TEST_P(WideIntegers, HaveFloat64sAccuracyForAnyShapeSigmaOrderAndBorder) {
  const Context context = make_context();
  SKIP_IF_SLOW_IN_FLOAT64(context);
  for_seeds(40, [&](Random& random) {
    const int rank = static_cast<int>(random.between(1, 3));
    const Array input = random.array(random.pick({DType::int32, DType::uint64}), random.shape(rank, 3000));
    GaussianOptions options{.order = {}, .mode = {}, .cval = random.real(-1e9, 1e9)};
    for (int axis = 0; axis < rank; ++axis) {
      options.sigma.push_back(random.pick({0.0, 0.4, 1.5, 9.0, 100.0, 300.0}));
      options.order.push_back(options.sigma.back() >= 1.1 ? random.pick({0, 0, 1, 2}) : 0);
      options.mode.push_back(all_modes[random.between(0, 4)]);
    }
    const Array result = gaussian(context, scattered(context, input, random), options);
    EXPECT_EQ(result.dtype(), DType::float64);
    EXPECT_TRUE(is_accurate(result, input, options));
  });
}

TEST_P(WideIntegers, KeepFlatGroundAndRoundOrRefuseIntegerResults) {
  const Context context = make_context();
  SKIP_IF_SLOW_IN_FLOAT64(context);
  std::vector<i32> values(60, -2'000'000'001);
  std::fill(values.begin() + 30, values.end(), 7);
  const Array input = array_of(values);
  const std::vector<double> smooth = values_of<double>(gaussian(context, input, {.sigma = {2}}));
  EXPECT_EQ(smooth.front(), values.front());
  EXPECT_EQ(smooth.back(), values.back());
  EXPECT_EQ(values_of<double>(gaussian(context, input, {.sigma = {2}, .order = {2}})).front(), 0);
  for (const DType dtype : {DType::int32, DType::float32}) {
    const GaussianOptions options{.sigma = {2}, .dtype = dtype};
    EXPECT_TRUE(same_bits(gaussian(context, input, options), gaussian(Context(), input, options)));
  }
  EXPECT_TRUE(throws<ValueError>([&] { gaussian(context, input, {.sigma = {2}, .dtype = DType::uint32}); },
                                 {"-2000000001", "uint32"}));
}

TEST_P(WideIntegers, StreamWithTheSameBits) {
  SKIP_IF_SLOW_IN_FLOAT64(make_context());
  Random random(2);
  const Array input = random.array(DType::int32, {300, 200});
  const Array mask = random.array(DType::int32, {200});
  for (const GaussianOptions& options : {GaussianOptions{.sigma = {1.5}, .mode = {BorderMode::wrap}},
                                         {.sigma = {1}, .mask = mask},
                                         {.sigma = {1}, .order = {2, 0}, .dtype = DType::int32}}) {
    const Context cramped = make_context({.memory_limit = 2 * input.nbytes()});
    EXPECT_TRUE(same_bits(gaussian(cramped, input, options), gaussian(make_context(), input, options)));
  }
}

TEST_P(WideIntegers, GoOnFromTheFloat64ThatOnePassOfABlockLeaves) {
  const Context context = make_context();
  SKIP_IF_SLOW_IN_FLOAT64(context);
  const Array input = Random(4).array(DType::int32, {30, 40});
  const GaussianOptions options{.sigma = {2e20}, .order = {1, 0}, .spacing = {1e20}};
  const exec::SeparableFilter filter = gaussian_in_blocks(input.dtype(), input.shape(), options);
  exec::BlockState block{{{exec::BlockState::values, input}}};
  block = filter.run_pass(context, block, {.axes = {0}});
  block = filter.finish(context, filter.run_pass(context, block, {.axes = {1}, .done = {0}}));
  EXPECT_TRUE(near(block.planes.at(exec::BlockState::values),
                   values_of<double>(gaussian(Context(), input, options)), 1e-22));
}

TEST_P(WideIntegers, FeaturesAgreeWithTheCpuInAnyUnit) {
  const Context context = make_context();
  SKIP_IF_SLOW_IN_FLOAT64(context);
  const Array input = Random(3).array(DType::int32, {9, 11, 12});
  for (const double unit : {1.0, 1e-30}) {
    const FeatureOptions options{.sigma = {1.5 * unit}, .spacing = {unit}};
    using Feature = Array (*)(const Context&, const View&, const FeatureOptions&);
    for (const Feature feature : {Feature{laplace}, Feature{hessian_eigenvalues}}) {
      const std::vector<double> expected = values_of<double>(feature(Context(), input, options));
      EXPECT_TRUE(near(feature(context, input, options), expected, 1e-6 * std::ranges::max(expected)));
    }
  }
}

}  // namespace
}  // namespace voxpace::test
