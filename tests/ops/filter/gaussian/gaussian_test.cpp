#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/shape.hpp"
#include "ops/filter/gaussian/reference.hpp"
#include "support/devices.hpp"
#include "support/features.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(Gaussian);

GaussianOptions random_options(Random& random, int rank, std::initializer_list<double> sigmas) {
  GaussianOptions options{.order = {}, .mode = {}, .cval = random.real(-1, 1)};
  for (int axis = 0; axis < rank; ++axis) {
    options.sigma.push_back(random.pick(sigmas));
    options.order.push_back(options.sigma.back() >= 1.1 ? random.pick({0, 0, 1, 2}) : 0);
    options.mode.push_back(all_modes[random.between(0, 4)]);
  }
  return options;
}

Array filled(DType dtype, const Dims& shape, double value) {
  return array_as(dtype, std::vector<double>(element_count(shape), value), shape);
}

Array impulse(DType dtype, const Dims& shape, i64 index) {
  std::vector<double> values(element_count(shape));
  values[index] = 1;
  return array_as(dtype, values, shape);
}

TEST_P(Gaussian, TinyCasesLaunchEveryKernel) {
  const Context context = make_context();
  Random random(1);
  const auto check = [&](const Dims& shape, const GaussianOptions& options) {
    const Array input = random.array(DType::float32, shape);
    EXPECT_TRUE(is_accurate(gaussian(context, input, options), input, options));
  };
  check({9, 20}, {.sigma = {1}});
  check({2, 9, 17}, {.sigma = {0, 1.3, 2}, .mode = {BorderMode::constant}, .cval = 1});
  check({2050}, {.sigma = {3}});
  check({4200, 5}, {.sigma = {5.5, 0}});
  check({66, 70}, {.sigma = {8}, .mode = {BorderMode::nearest}});
  check({200, 5}, {.sigma = {9, 0}, .mode = {BorderMode::constant}, .cval = 1});
  check({8, 120, 9}, {.sigma = {0, 9, 0}});
  check({2, 544}, {.sigma = {0, 4}, .method = GaussianMethod::young_van_vliet});
  check({70}, {.sigma = {20}, .mode = {BorderMode::mirror}, .method = GaussianMethod::young_van_vliet});
  check({40, 9}, {.sigma = {4, 0},
                  .mode = {BorderMode::constant},
                  .cval = 1,
                  .method = GaussianMethod::young_van_vliet});
  check({100}, {.sigma = {25}, .method = GaussianMethod::direct, .truncate = 4});
}

TEST_P(Gaussian, MatchesConvolutionForAnyShapeSigmaOrderAndBorder) {
  const Context context = make_context();
  for_seeds(runs_kernels() ? 30 : 80, [&](Random& random) {
    const int rank = static_cast<int>(random.between(1, 4));
    const Array input =
        random.array(random.pick({DType::float32, real_dtypes(context).back()}), random.shape(rank, 12000));
    const GaussianOptions options =
        runs_kernels() ? random_options(random, rank, {0, 3.5, 8, 30, 100})
                       : random_options(random, rank, {0, 0.3, 1.1, 2, 2.7, 3.5, 8, 30, 100});
    ASSERT_TRUE(is_accurate(gaussian(context, input, options), input, options));
  });
}

TEST_P(Gaussian, TakesAnyLayoutOfInputAndOutput) {
  const Context context = make_context();
  for_seeds(compiles_slowly(context) ? 6 : 30, [&](Random& random) {
    const int rank = static_cast<int>(random.between(1, 3));
    const Array input = random.array(DType::float32, random.shape(rank, 20000));
    const GaussianOptions options = random_options(random, rank, {0, 2, 6, 40});
    const Array out = scattered(context, input, random);
    gaussian(context, scattered(context, input, random), out, options);
    ASSERT_TRUE(is_accurate(out, input, options));
  });
}

TEST_P(Gaussian, BordersAreExactAtEveryLength) {
  const Context context = make_context();
  Random random(2);
  for (const i64 length : {1, 2, 3, 17, 32, 33, 64, 100, 600, 1120}) {
    for (const BorderMode mode : all_modes) {
      for (const double sigma : {2.0, 9.0, 300.0}) {
        const Array input = random.array(DType::float32, {length});
        const GaussianOptions options{
            .sigma = {sigma}, .order = {random.pick({0, 1, 2})}, .mode = {mode}, .cval = 0.5};
        ASSERT_TRUE(is_accurate(gaussian(context, input, options), input, options));
      }
    }
  }
}

// An impulse at each place of a line gives the whole matrix, whose rows' summed errors are the worst on any
// data.
TEST_P(Gaussian, ASigmaThatSpansItsLineIsWithinTheStatedAccuracy) {
  const Context context = make_context();
  for (const DType dtype : real_dtypes(context)) {
    for_seeds(runs_kernels() ? 10 : 100, [&](Random& random) {
      const i64 length = random.pick<i64>({1, 2, 7, 48, 49, 96, 97, 130, 211});
      const GaussianOptions options{.sigma = {0, static_cast<double>(std::max<i64>(length, 40)) *
                                                     random.pick({0.17, 0.25, 0.3, 0.6, 1.5, 6.0})},
                                    .order = {0, random.pick({0, 1, 2})},
                                    .mode = {all_modes[random.between(0, 4)]}};
      std::vector<double> identity(length * length);
      for (i64 i = 0; i < length; ++i) identity[i * length + i] = 1;
      const Array input = array_as(dtype, identity, {length, length});
      const auto found = values_of<double>(gaussian(context, input, options));
      const Reference expected = reference_gaussian(input, options);
      for (i64 result = 0; result < length; ++result) {
        double error = 0;
        for (i64 at = result; at < input.size(); at += length)
          error += std::abs(found[at] - expected.values[at]);
        ASSERT_LE(error, stated_tolerance(dtype, 2, options) * expected.scale)
            << dtype << ", length " << length << ", sigma " << options.sigma[1] << ", order "
            << options.order[1];
      }
    });
  }
}

// The summed error of the impulse response is the worst error on any data within ±1.
TEST_P(Gaussian, WorstCaseErrorIsWithinTheStatedAccuracy) {
  const Context context = make_context();
  for (const DType dtype : real_dtypes(context)) {
    for (int step = 0; step < 92; step += runs_kernels() ? 20 : 1) {
      const double sigma = 1.1 * std::pow(1.07, step);
      for (const int order : {0, 1, 2}) {
        const Kernel kernel = gaussian_kernel(sigma, order);
        const GaussianOptions options{
            .sigma = {sigma}, .order = {order}, .mode = {BorderMode::constant}, .axes = {1}};
        // Each line has its impulse at another phase of the coarse grids.
        constexpr i64 lines = 8;
        const i64 length = std::ssize(kernel);
        const Array impulses = Array::zeros(DType::uint8, {lines, length + lines});
        for (i64 line = 0; line < lines; ++line)
          impulses.data<u8>()[line * (length + lines + 1) + length / 2] = 1;
        const auto responses = values_of<double>(
            gaussian(context, array_as(dtype, values_of<double>(impulses), impulses.shape()), options));
        for (i64 line = 0; line < lines; ++line) {
          double error = 0;
          double sum = 0;
          for (i64 i = 0; i < length; ++i) {
            error += std::abs(responses[line * (length + lines + 1) + i] - kernel[length - 1 - i]);
            sum += std::abs(kernel[i]);
          }
          ASSERT_LE(error / sum, stated_tolerance(dtype, 1, options))
              << dtype << ", sigma " << sigma << ", order " << order;
        }
      }
    }
  }
}

TEST_P(Gaussian, ImagesAndVolumesOfSeveralTiles) {
  const Context context = make_context();
  Random random(3);
  const auto check = [&](DType dtype, const Dims& shape, const std::vector<double>& sigma) {
    const Array input = random.array(usable(context, dtype), shape);
    const GaussianOptions options{.sigma = sigma, .mode = {all_modes[random.between(0, 4)]}, .cval = -0.5};
    EXPECT_TRUE(is_accurate(gaussian(context, input, options), input, options));
  };
  check(DType::float32, {270, 1100}, {2, 2});
  check(DType::float32, {60, 100, 91}, {0, 1, 1.3});
  check(DType::float32, {70, 300, 3}, {2, 2, 0});
  check(DType::float32, {1101, 70}, {8, 8});
  check(DType::float32, {2, 400, 530}, {0, 5.5, 30});
  check(DType::float32, {330, 420, 3}, {9, 12, 0});
  check(DType::float32, {40, 900}, {1, 60});
  check(DType::float64, {300, 600}, {8, 36});
  check(DType::float32, {1101, 70}, {50, 0});
  check(DType::float32, {2, 512, 20}, {0, 8, 0});
  check(DType::float32, {2, 8192}, {0, 128});
  check(DType::float32, {96, 64}, {40, 128});
  check(DType::float32, {3, 9000, 3}, {0, 8, 0});
  check(DType::float32, {3, 20001}, {0, 2});
  check(DType::float32, {3000, 40}, {0, 30});
  check(DType::float32, {17000, 9}, {25, 0});
  check(DType::float32, {5, 230, 232}, {1, 2.5, 2.5});
  check(DType::float32, {30000, 9}, {2, 2});
  check(DType::float64, {70, 300}, {1, 1});
  check(DType::float64, {700, 150}, {20, 5});
  check(DType::float32, {9, 700, 4}, {0, 25, 0});
  check(DType::float64, {9, 700, 4}, {0, 40, 0});
}

// A GPU cuts these into stretches.
TEST_P(Gaussian, LongThinArraysAreAccurateAtTheirEndsAndBetween) {
  const Context context = make_context();
  Random random(4);
  const auto check = [&](const Dims& shape, const std::vector<double>& sigma) {
    const Array input = random.array(DType::float32, shape);
    for (const BorderMode mode : {all_modes[random.between(0, 3)], BorderMode::constant}) {
      const GaussianOptions options{.sigma = sigma, .mode = {mode}, .cval = -0.5};
      EXPECT_TRUE(is_accurate(gaussian(context, input, options), input, options)) << shape;
    }
  };
  check({65 * KiB + 12}, {2});
  check({2, 70'001}, {0, 3.5});
  check({300'007}, {20});
  check({140'001, 2}, {8, 8});
  check({2100, 9}, {2, 2});
  check({2, 2300, 40}, {0, 0, 1});
  check({32'003, 9}, {12, 12});
}

TEST(GaussianOnCpu, EveryFactorAndThinShapeIsAccurateWithEveryBorder) {
  const Context context;
  Random random(5);
  const auto check = [&](const Dims& shape, const std::vector<double>& sigma) {
    for (const DType dtype : {DType::float32, DType::float64}) {
      const Array input = random.array(dtype, shape);
      for (const BorderMode mode : all_modes) {
        const GaussianOptions options{.sigma = sigma, .mode = {mode}, .cval = -0.5};
        EXPECT_TRUE(is_accurate(gaussian(context, input, options), input, options));
      }
    }
  };
  for (int i = 0; i < 16; ++i) check({2301}, {5 * std::pow(1.12, i)});
  check({2, 840}, {0, 300});    // a dense matrix on the coarsest grid
  check({130, 201}, {25, 60});  // and one for each axis
  check({6, 1303}, {0, 2});     // rows that fill no block
  check({1500, 7}, {9, 2});     // rows that fill no vector
  check({40, 64}, {12, 12});    // kernels that fold back over their lines
  check({31, 70}, {1, 2.25});   // a ring that starts at the first row
}

// A slow sine stays one, smaller by a known factor.
TEST_P(Gaussian, LongLinesKeepTheirAccuracyAtAnySigma) {
  const Context context = make_context();
  constexpr i64 length = 600'011;
  const double frequency = 2 * std::numbers::pi / length;
  std::vector<double> values(length);
  for (i64 i = 0; i < length; ++i) values[i] = 0.75 + 0.25 * std::sin(frequency * static_cast<double>(i));
  const Array input = array_as(DType::float32, values, {length});
  for (const double sigma : {400.0, 1e4, 1e5, 1e9, 1e300}) {
    const double factor = std::exp(-0.5 * std::pow(sigma * frequency, 2));
    std::vector<double> expected = values;
    for (double& value : expected) value = 0.75 + (value - 0.75) * factor;
    EXPECT_TRUE(
        near(gaussian(context, input, {.sigma = {sigma}, .mode = {BorderMode::wrap}}), expected, 1.5e-5))
        << sigma;
  }
}

TEST_P(Gaussian, DerivativesOfPolynomialsAreExactAtAnySigma) {
  const Context context = make_context();
  constexpr i64 length = 1201;
  constexpr double spacing = 0.25;
  for (const DType dtype : real_dtypes(context)) {
    const double rounding = dtype == DType::float32 ? 3e-6 : 1e-13;
    for (const double sigma : {0.01, 0.5, 2.0, 3.3, 30.0}) {
      const auto derivative = [&](int order, double constant, double slope, double curvature) {
        std::vector<double> values;
        for (i64 i = -length / 2; i <= length / 2; ++i) {
          const double x = spacing * static_cast<double>(i);
          values.push_back(constant + slope * x + curvature * x * x / 2);
        }
        return gaussian(context, array_as(dtype, values, {length}),
                        {.sigma = {sigma * spacing}, .order = {order}, .spacing = {spacing}});
      };
      SCOPED_TRACE(testing::Message() << dtype << ", sigma " << sigma);
      const std::vector<double> zeros(length);
      const double step = spacing * std::max(sigma, 0.5);
      EXPECT_TRUE(near(derivative(1, 1000, 0, 0), zeros, 1000 * rounding / step));
      EXPECT_TRUE(near(derivative(2, 1000, 0, 0), zeros, 1000 * rounding / step / step));
      EXPECT_NEAR(values_of<double>(derivative(1, 0, -3, 0))[length / 2], -3, 3 * rounding);
      EXPECT_NEAR(values_of<double>(derivative(2, 0, 0, 5))[length / 2], 5, 15 * rounding);
    }
  }
}

TEST_P(Gaussian, DirectMatchesTheTruncatedKernel) {
  const Context context = make_context();
  for_seeds(compiles_slowly(context) ? 3 : 20, [&](Random& random) {
    const Array input = random.array(takes(context, DType::float64) ? DType::float64 : DType::int32,
                                     {random.between(20, 50), random.between(20, 400)});
    GaussianOptions options = random_options(random, 2, {2, 9, 150});
    options.method = GaussianMethod::direct;
    options.truncate = random.pick({2.0, 4.0});
    const Reference reference = reference_gaussian(input, options);
    ASSERT_TRUE(near(gaussian(context, input, options), reference.values, 1e-13 * reference.scale));
  });
}

TEST_P(Gaussian, YoungVanVlietMatchesItsPlainRecursion) {
  const Context context = make_context();
  for_seeds(15, [&](Random& random) {
    const Array input = random.array(random.pick({DType::float32, real_dtypes(context).back()}),
                                     {random.pick<i64>({5, 700})});
    GaussianOptions options = random_options(random, 1, {0.5, 2, 2.5, 8, 60});
    options.method = GaussianMethod::young_van_vliet;
    Reference reference(input, options.cval);
    const Kernel difference = std::array<Kernel, 3>{{{1}, {-0.5, 0, 0.5}, {1, -2, 1}}}[options.order[0]];
    Reference kernel(array_of(young_van_vliet_kernel(options.sigma[0])));
    kernel.convolve(0, Kernel(difference.rbegin(), difference.rend()), BorderMode::constant);
    reference.convolve(0, kernel.values, options.mode[0]);
    const double rounding = input.dtype() == DType::float32 ? 3e-6 : 1e-9;
    ASSERT_TRUE(near(gaussian(context, input, options), reference.values, rounding * reference.scale));
  });
}

TEST_P(Gaussian, WorksInPlaceAndIntoAnOverlappingArray) {
  const Context context = make_context();
  Random random(4);
  for (const std::vector<double>& sigma :
       std::vector<std::vector<double>>{{0, 0, 2}, {0, 0, 5}, {0, 5, 5}, {2, 2, 2}, {5, 5, 5}}) {
    for (const i64 shift : {0, 3}) {
      const Array whole = context.to_device(random.array(DType::float32, {37, 20, 40}));
      const View input = whole.sliced(0, 0, 34);
      const View out = whole.sliced(0, shift, 34 + shift);
      const Array before = context.to_host(input);
      gaussian(context, input, out, {.sigma = sigma});
      EXPECT_TRUE(is_accurate(out, before, {.sigma = sigma}));
    }
  }
}

TEST_P(Gaussian, IntegersGiveFloatsOrAreRoundedOnce) {
  const Context context = make_context();
  Random random(5);
  for (const DType dtype : all_dtypes) {
    // Each type is several more kernels to compile.
    const bool is_enough = dtype == DType::uint8 || (context.device().is_gpu && dtype == DType::int32);
    if (is_float(dtype) || (runs_kernels() && !is_enough)) continue;
    SCOPED_TRACE(dtype);
    const Array input = random.array(dtype, {40, 20, 33});
    const GaussianOptions options{.sigma = {4}};
    const Array result = gaussian(context, input, options);
    EXPECT_EQ(result.dtype(), size_of(dtype) >= 4 ? DType::float64 : DType::float32);
    EXPECT_TRUE(is_accurate(result, input, options));
    if (dtype == DType::boolean) continue;
    const Reference reference = reference_gaussian(input, options);
    EXPECT_TRUE(near(gaussian(context, input, {.sigma = {4}, .dtype = dtype}), reference.values,
                     0.5 + stated_tolerance(result.dtype(), 3, options) * reference.scale));
  }
}

TEST_P(Gaussian, IntegerResultsRoundHalfToEvenUpToTheirLimits) {
  VOXPACE_NEEDS_FLOAT64(make_context());
  const auto as = [&](const Array& input, DType dtype) {
    return gaussian(make_context(), input, {.sigma = {0}, .dtype = dtype});
  };
  EXPECT_TRUE(
      same_bits(as(array_of<f64>({-0.5, 0.5, 1.5, 255.4}), DType::uint8), array_of<u8>({0, 0, 2, 255})));
  EXPECT_TRUE(same_bits(as(array_of<f64>({-0x1p63, -2.5}), DType::int64),
                        array_of<i64>({std::numeric_limits<i64>::min(), -2})));
}

TEST_P(Gaussian, AResultThatItsTypeCannotHoldIsRefusedAndOutIsUntouched) {
  // With the limit, a device streams.
  for (const Context& context : {make_context(), make_context({.memory_limit = 48 * KiB})}) {
    const auto refuses = [&](DType from, double sample, DType to, GaussianOptions options,
                             std::string_view word) {
      std::vector<double> values(20 * 20 * 20, 100);
      values[4210] = sample;
      const Array out = filled(to, {20, 20, 20}, 7);
      const auto refusal = throws<ValueError>(
          [&] { gaussian(context, array_as(from, values, out.shape()), out, options); }, {word, name_of(to)});
      return refusal ? same_bits(out, filled(to, out.shape(), 7)) : refusal;
    };
    EXPECT_TRUE(refuses(DType::float32, NAN, DType::int16, {.sigma = {1}}, "nan"));
    EXPECT_TRUE(refuses(DType::float32, -INFINITY, DType::int16, {.sigma = {1}}, "-inf"));
    EXPECT_TRUE(refuses(DType::float32, 255.5, DType::uint8, {.sigma = {0}}, "255.5"));
    EXPECT_TRUE(refuses(DType::float32, -1e4, DType::uint8, {.sigma = {1}}, "-5"));
    if (takes(context, DType::float64)) {
      EXPECT_TRUE(refuses(DType::float64, 0x1p63, DType::int64, {.sigma = {0}}, "9.22"));
      EXPECT_TRUE(refuses(DType::float64, 1e300, DType::float32, {.sigma = {0}}, "1e+300"));
    } else {
      EXPECT_TRUE(refuses(DType::uint64, 0x1p63, DType::int64, {.sigma = {0}}, "9.22"));
    }
    EXPECT_TRUE(refuses(DType::uint8, 0, DType::uint8,
                        {.sigma = {1}, .mode = {BorderMode::constant}, .cval = 1e4}, "value"));
    EXPECT_TRUE(
        refuses(DType::uint8, 0, DType::int8, {.sigma = {1e-3}, .order = {1}, .spacing = {1e-3}}, "value"));
  }
}

TEST_P(Gaussian, Float32HoldsInfinitiesButTheyHideNoOverflow) {
  VOXPACE_NEEDS_FLOAT64(make_context());
  const GaussianOptions options{.sigma = {0}, .dtype = DType::float32};
  EXPECT_TRUE(
      near(gaussian(make_context(), array_of<f64>({NAN, -INFINITY, 1}), options), {NAN, -INFINITY, 1}, 0));
  EXPECT_TRUE(throws<ValueError>([&] { gaussian(make_context(), array_of<f64>({NAN, -1e39}), options); },
                                 {"-1e+39"}));
}

TEST_P(Gaussian, ADerivativeThatOverflowsIsRefused) {
  const Context context = make_context();
  const auto step_of = [](double height) {
    std::vector<double> values(400, -height);
    std::fill_n(values.begin(), 200, height);
    return array_as(DType::float32, values, {400});
  };
  for (const double sigma : {1.0, 9.0}) {
    const auto slope = [&](const View& input, double spacing) {
      gaussian(context, input, input, {.sigma = {sigma * spacing}, .order = {1}, .spacing = {spacing}});
      return input;
    };
    for (const auto& [height, spacing] : {std::pair{3e38, 0.01}, {1e15, 1e-30}}) {
      const Array input = step_of(height);
      EXPECT_TRUE(throws<ValueError>([&] { slope(input, spacing); }, {"derivative", "float32", "float64"}));
      EXPECT_TRUE(same_bits(input, step_of(height)));
    }
    // The step itself overflows, but its slope does not.
    EXPECT_TRUE(is_accurate(slope(step_of(3e38), 1), step_of(3e38), {.sigma = {sigma}, .order = {1}}));
  }
}

TEST_P(Gaussian, ANegativeSampleOrBorderIsNotClampedAway) {
  const Context context = make_context();
  for (const i64 length : {30, 1000, 1024, 20001}) {
    for (const double sigma : {5.0, 200.0}) {
      const Array zeros = filled(DType::float32, {length}, 0);
      const GaussianOptions below{.sigma = {sigma}, .mode = {BorderMode::constant}, .cval = -1};
      EXPECT_TRUE(is_accurate(gaussian(context, zeros, below), zeros, below));
      zeros.elements<f32>().back() = -1;
      const GaussianOptions around{.sigma = {sigma}, .mode = {BorderMode::wrap}};
      EXPECT_TRUE(is_accurate(gaussian(context, zeros, around), zeros, around));
    }
  }
}

TEST_P(Gaussian, ReportedCases) {
  const Context context = make_context();
  std::vector<u8> ramp;
  for (int value = 200; value > 0; value -= 5) ramp.push_back(static_cast<u8>(value));
  EXPECT_NEAR(values_of<double>(gaussian(context, array_of(ramp), {.sigma = {2}, .order = {1}}))[20], -5,
              1e-5);

  for (const std::vector<int>& order : {std::vector{1, 0}, std::vector{0, 1}}) {
    const GaussianOptions options{.sigma = {2}, .order = order, .mode = {BorderMode::constant}, .cval = 1};
    EXPECT_TRUE(
        near(gaussian(context, filled(DType::float32, {9, 9}, 1), options), std::vector<double>(81), 1e-7));
  }

  const Array rows = gaussian(context, impulse(DType::float32, {9, 20}, 90), {.sigma = {1, 0}});
  EXPECT_TRUE(near(rows.indexed(1, 9), std::vector<double>(9), 0));
  EXPECT_NEAR(values_of<double>(rows)[90], 0.39894, 1e-5);

  const Array ball =
      gaussian(context, impulse(DType::float32, {33, 33, 33}, 33 * 33 * 33 / 2), {.sigma = {2}});
  EXPECT_TRUE(near(ball.transposed({1, 2, 0}), values_of<double>(ball), 1e-8));

  const auto wide =
      values_of<double>(gaussian(context, impulse(DType::float32, {4001}, 2000), {.sigma = {250}}));
  EXPECT_NEAR(wide[2000], 0.0015958, 1e-7);
  EXPECT_NEAR(std::reduce(wide.begin(), wide.end()), 1, 1e-5);

  const auto first = [&](BorderMode mode) {
    return values_of<double>(
        gaussian(context, impulse(DType::float32, {5}, 0), {.sigma = {1}, .mode = {mode}}))[0];
  };
  EXPECT_NEAR(first(BorderMode::constant), 0.399, 5e-4);
  EXPECT_NEAR(first(BorderMode::nearest), 0.699, 5e-4);
}

TEST_P(Gaussian, ListsFollowTheOrderOfAxes) {
  const Context context = make_context();
  const Array input = Random(6).array(DType::float32, {40, 3, 50});
  const Array expected = gaussian(context, input, {.sigma = {4, 0, 6}, .order = {0, 0, 1}});
  EXPECT_TRUE(
      same_bits(gaussian(context, input, {.sigma = {6, 4}, .order = {1, 0}, .axes = {-1, 0}}), expected));
  EXPECT_TRUE(same_bits(
      gaussian(context, input, {.sigma = {6, 8}, .order = {1, 0}, .axes = {2, 0}, .spacing = {2, 7, 1}}),
      expected));
  EXPECT_TRUE(near(gaussian(context, input, {.order = {1, 0}, .axes = {2, 0}, .fwhm = {14.12892, 9.41928}}),
                   values_of<double>(expected), 1e-6));
  EXPECT_TRUE(same_bits(gaussian(context, input, {.sigma = {0}}), input));
  EXPECT_EQ(gaussian(context, Array(DType::uint8, {0, 4}), {.sigma = {1}}).shape(), (Dims{0, 4}));
}

TEST_P(Gaussian, BitsDoNotDependOnBudgetOrThreads) {
  const Array input = Random(7).array(DType::float32, {1101, 300});
  for (const double sigma : {2.0, 8.0, 600.0}) {
    EXPECT_TRUE(same_bits(gaussian(make_choppy_context(), input, {.sigma = {sigma}}),
                          gaussian(make_context(), input, {.sigma = {sigma}})));
  }
}

TEST_P(Gaussian, ScratchIsAtMostOneCopyAndATenth) {
  if (!runs_kernels()) GTEST_SKIP() << "only device memory is recorded";
  const Context context = make_context();
  for (const DType dtype : {DType::float32, DType::uint8}) {
    release_cached_memory();
    const Array data = context.to_device(Random(8).array(dtype, {40, 64, 70}));
    gaussian(context, data, data, {.sigma = {80}});
    EXPECT_LE(context.last_run().peak_device_bytes, data.size() * 44 / 10) << dtype;
  }
}

TEST_P(Gaussian, AChunkWithItsHaloIsAsAccurateAsTheWhole) {
  const Context context = make_context();
  const Array input = Random(9).array(DType::float32, {3000});
  for (const double sigma : {2.0, 25.0}) {
    for (const int order : {0, 2}) {
      const GaussianOptions options{.sigma = {sigma}, .order = {order}};
      const i64 halo = gaussian_halo(input.dtype(), input.shape(), options)[0];
      EXPECT_LE(halo, 11 * sigma);
      const Array chunk = gaussian(context, input.sliced(0, 1000 - halo, 1100 + halo), options);
      const Reference whole = reference_gaussian(input, options);
      EXPECT_TRUE(near(chunk.sliced(0, halo, halo + 100),
                       {whole.values.begin() + 1000, whole.values.begin() + 1100},
                       stated_tolerance(DType::float32, 1, options) * whole.scale));
    }
  }
}

TEST_P(Gaussian, LargeLineOfMoreThanFourBillionSamples) {
  const Context context = make_context();
  if (!context.device().is_gpu || context.device().memory < 16 * GiB) GTEST_SKIP() << "needs a large GPU";
  constexpr i64 length = (i64{1} << 32) + 100;
  const Array seven = context.to_device(array_of<u8>({7}));
  const View input = seven.with_layout(DType::uint8, {length}, {0});
  const Array out = context.empty(DType::uint8, {length});
  for (const double sigma : {2.0, 8.0, 1e6}) {
    gaussian(context, input, out, {.sigma = {sigma}, .mode = {BorderMode::constant}, .cval = 207});
    const auto at = [&](i64 index) { return values_of<double>(out.sliced(0, index, index + 1))[0]; };
    EXPECT_EQ(at(length / 2), 7);
    EXPECT_NEAR(at(length - 1), 107 - 40 / sigma, 0.6);
  }
}

TEST(GaussianOptions, BadOnesAreNamedBeforeTheOutputIsTouched) {
  const Array input = filled(DType::float32, {4, 5}, 1);
  const Array out = filled(DType::float32, {4, 5}, 7);
  const auto refuses = [&](const GaussianOptions& options, std::initializer_list<std::string_view> words) {
    return throws<ValueError>([&] { gaussian(Context(), input, out, options); }, words);
  };
  EXPECT_TRUE(refuses({.sigma = {-1}}, {"sigma", "-1"}));
  EXPECT_TRUE(refuses({.sigma = {1, NAN}}, {"sigma", "nan"}));
  EXPECT_TRUE(refuses({.sigma = {INFINITY}}, {"sigma", "inf"}));
  EXPECT_TRUE(refuses({.sigma = {1, 2, 3}}, {"sigma", "3 values", "2 axes"}));
  EXPECT_TRUE(refuses({.sigma = {1}, .fwhm = {1}}, {"sigma", "fwhm", "both"}));
  EXPECT_TRUE(refuses({.fwhm = {-2}}, {"fwhm", "-2"}));
  EXPECT_TRUE(refuses({.sigma = {1}, .order = {1}, .mask = input}, {"mask", "order"}));
  EXPECT_TRUE(refuses({.sigma = {1}, .mask = Array(DType::boolean, {4})}, {"mask", "(4,)", "(4, 5)"}));
  EXPECT_TRUE(refuses({.sigma = {1}, .order = {3}}, {"order", "3"}));
  EXPECT_TRUE(refuses({.sigma = {1, 0}, .order = {1}}, {"order 1", "axis 1", "sigma"}));
  EXPECT_TRUE(refuses({.sigma = {1}, .order = {1}, .nan = NanPolicy::omit}, {"omit", "order"}));
  EXPECT_TRUE(refuses({.sigma = {1}, .axes = {0, -2}}, {"axis"}));
  EXPECT_TRUE(refuses({.sigma = {1}, .spacing = {0}}, {"spacing", "0"}));
  EXPECT_TRUE(refuses({.sigma = {1}, .truncate = 3}, {"truncate", "direct"}));
  EXPECT_TRUE(refuses({.sigma = {1e9}, .method = GaussianMethod::direct}, {"too wide", "auto"}));
  EXPECT_TRUE(refuses({.sigma = {0.2}, .method = GaussianMethod::young_van_vliet}, {"0.5", "0.2"}));
  EXPECT_TRUE(refuses({.sigma = {1}, .mode = {BorderMode::constant}, .cval = 1e300}, {"cval", "float32"}));
  EXPECT_TRUE(throws<TypeError>(
      [&] { gaussian(Context(), input, out, {.sigma = {1}, .dtype = DType::uint8}); }, {"out", "uint8"}));
  EXPECT_TRUE(throws<TypeError>([&] { gaussian(Context(), input, {.sigma = {1}, .dtype = DType::boolean}); },
                                {"bool"}));
  EXPECT_TRUE(throws<TypeError>(
      [&] { gaussian(Context(), input, {.sigma = {1}, .order = {0, 1}, .dtype = DType::uint8}); },
      {"derivative", "signed", "uint8"}));
  EXPECT_TRUE(throws<ValueError>([] { border_mode_named("edge"); }, {"mode", "edge", "nearest"}));
  EXPECT_TRUE(throws<ValueError>([] { gaussian_method_named("fft"); }, {"method", "fft", "direct"}));
  EXPECT_TRUE(same_bits(out, filled(DType::float32, {4, 5}, 7)));
}

TEST(GaussianOnCpu, ALargeBatchGivesWhatItsImagesGive) {
  const Context context;
  const Array batch = Random(1).array(DType::float32, {70, 250, 260});
  batch.data<f32>()[batch.size() - 1000] = NAN;
  const GaussianOptions options{.sigma = {2, 7}, .axes = {-2, -1}};
  const Array result = gaussian(context, batch, options);
  for (const i64 image : {0, 34, 35, 69}) {
    EXPECT_TRUE(near(result.indexed(0, image),
                     values_of<double>(gaussian(context, batch.indexed(0, image), options)), 5e-7));
  }
  gaussian(context, batch, batch, options);
  EXPECT_TRUE(near(batch, values_of<double>(result), 5e-7));
}

TEST(GaussianOnCpu, FlushesDenormalsAndRestoresTheCallersMode) {
  const volatile f32 denormal = 1e-40F;
  EXPECT_TRUE(near(gaussian(Context(), filled(DType::float32, {100}, denormal), {.sigma = {8}}),
                   std::vector<double>(100), 0));
  EXPECT_NE(f32{denormal * 2}, 0);
}

}  // namespace
}  // namespace voxpace::test
