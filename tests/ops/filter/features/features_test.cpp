#include "voxpace/features.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/shape.hpp"
#include "ops/filter/features/passes.hpp"
#include "ops/filter/gaussian/reference.hpp"
#include "support/devices.hpp"
#include "support/features.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(Features);

using Matrix = std::array<std::array<double, 3>, 3>;

/// One of Jacobi's rotations, by this angle in the plane of two axes.
void rotate(Matrix& matrix, int p, int q, double angle) {
  const auto turn = [&](double& a, double& b) {
    std::tie(a, b) =
        std::pair(std::cos(angle) * a - std::sin(angle) * b, std::sin(angle) * a + std::cos(angle) * b);
  };
  for (int k = 0; k < 3; ++k) turn(matrix[k][p], matrix[k][q]);
  for (int k = 0; k < 3; ++k) turn(matrix[p][k], matrix[q][k]);
}

/// From the highest to the lowest.
std::vector<double> jacobi_eigenvalues(Matrix matrix, int rank) {
  for (int sweep = 0; sweep < (rank == 2 ? 1 : 5); ++sweep) {
    for (int p = 0; p < rank; ++p) {
      for (int q = p + 1; q < rank; ++q) {
        if (matrix[p][q] != 0)
          rotate(matrix, p, q, std::atan(2 * matrix[p][q] / (matrix[q][q] - matrix[p][p])) / 2);
      }
    }
  }
  std::vector<double> values(rank);
  for (int k = 0; k < rank; ++k) values[k] = matrix[k][k];
  std::ranges::sort(values, std::greater());
  return values;
}

struct Feature {
  Array (*run)(const Context&, const View&, const FeatureOptions&);
  int order;
  bool has_eigenvalues;
};
const Feature magnitude{gradient_magnitude, 1, false};
const Feature laplacian{laplace, 2, false};
const Feature hessian{hessian_eigenvalues, 2, true};

/// Whether a feature is within the sum of its derivatives' stated errors. `options` has a sigma for each
/// axis.
testing::AssertionResult is_accurate(const View& result, const Feature& feature, const View& input,
                                     const FeatureOptions& options) {
  std::vector<int> axes;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (options.sigma[axis] > 0) axes.push_back(axis);
  }
  const auto rank = static_cast<int>(axes.size());
  double tolerance = 0;
  const auto derivative = [&](int i, int j) {
    GaussianOptions each{options.sigma, std::vector(input.rank(), 0), options.mode, options.cval};
    each.order[axes[i]] += 1;
    each.order[axes[j]] += feature.order - 1;
    const Reference reference = reference_gaussian(input, each);
    tolerance += reference.scale * stated_tolerance(result.dtype(), input.rank(), each);
    return reference.values;
  };

  std::vector<double> expected(result.size());
  std::vector<Matrix> matrices(feature.has_eigenvalues ? input.size() : 0);
  for (int i = 0; i < rank; ++i) {
    for (int j = feature.has_eigenvalues ? 0 : i; j <= i; ++j) {
      const std::vector<double> values = derivative(i, j);
      for (i64 at = 0; at < input.size(); ++at) {
        if (feature.has_eigenvalues) matrices[at][i][j] = matrices[at][j][i] = values[at];
        expected[at] = feature.order == 1 ? std::hypot(expected[at], values[at]) : expected[at] + values[at];
      }
    }
  }
  for (i64 at = 0; at < std::ssize(matrices); ++at) {
    const std::vector<double> values = jacobi_eigenvalues(matrices[at], rank);
    for (int k = 0; k < rank; ++k) expected[k * input.size() + at] = values[k];
  }
  return near(result, expected, tolerance) << " (sigma " << testing::PrintToString(options.sigma) << ")";
}

void expect_accurate(const Context& context, const Feature& feature, const View& input,
                     const FeatureOptions& options) {
  EXPECT_TRUE(is_accurate(feature.run(context, input, options), feature, input, options));
}

Array filled(DType dtype, const Dims& shape, double value) {
  return array_as(dtype, std::vector(element_count(shape), value), shape);
}

TEST_P(Features, TinyImagesAndVolumesLaunchEveryKernel) {
  const Context context = make_context();
  Random random(1);
  const FeatureOptions volume{.sigma = {1.1, 1.1, 1.1}, .mode = {BorderMode::constant}, .cval = 0.5};
  expect_accurate(context, hessian, random.array(DType::float32, {3, 9, 12}), volume);
  expect_accurate(context, magnitude, random.array(DType::uint8, {35, 9, 2}), {.sigma = {1.1, 1.1, 0}});
  expect_accurate(context, laplacian, random.array(DType::float32, {7, 5}), {.sigma = {1.1, 1.1}});
}

TEST_P(Features, MatchPlainConvolutionForAnyShapeSigmaAndBorder) {
  const Context context = make_context();
  if (compiles_slowly(context)) GTEST_SKIP() << "each case is a new kernel";
  for_seeds(runs_kernels() ? 12 : 150, [&](Random& random) {
    const Feature feature = random.pick({magnitude, laplacian, hessian});
    const auto rank = static_cast<int>(random.between(2, 4));
    const i64 filtered =
        feature.has_eigenvalues ? random.between(2, std::min(rank, 3)) : random.between(1, rank);
    FeatureOptions options{.sigma = {}, .mode = {}, .cval = random.real()};
    for (int axis = 0; axis < rank; ++axis) {
      const bool is_filtered =
          random.between(1, rank - axis) <= filtered - std::ranges::count_if(options.sigma, std::identity());
      options.sigma.push_back(is_filtered ? random.pick({1.1, 1.5, 2.0, 2.0, 2.9, 3.5, 6.0, 9.0}) : 0);
      options.mode.push_back(all_modes.at(random.between(0, 4)));
    }
    const DType dtype = usable(context, all_dtypes.at(random.between(0, std::ssize(all_dtypes) - 1)));
    const Array input = random.array(dtype, random.shape(rank, 6000));
    const Array result = feature.run(context, scattered(context, input, random), options);
    EXPECT_EQ(result.dtype(),
              size_of(dtype) >= 4 && dtype != DType::float32 ? DType::float64 : DType::float32);
    EXPECT_TRUE(is_accurate(result, feature, input, options));
  });
}

TEST_P(Features, JoinTilesAndSlabsUnderEveryBorder) {
  const Context context = make_context();
  Random random(2);
  for (const BorderMode mode : all_modes)
    expect_accurate(context, hessian, random.array(DType::float32, {131, 555}), {{1.1, 1.1}, {mode}, 0.5});
  using enum BorderMode;
  expect_accurate(context, laplacian, random.array(DType::float32, {70, 50, 140}),
                  {{1.1, 1.1, 1.1}, {wrap, mirror, reflect}});
  expect_accurate(context, laplacian, random.array(DType::float32, {5, 9, 2, 21, 140}),
                  {{0, 1.1, 0, 1.1, 1.1}, {nearest}});
}

TEST_P(Features, WideOnesShareTheirCoarseGrids) {
  const Context context = make_context();
  for_seeds(compiles_slowly(context) ? 3 : 24, [&](Random& random) {
    const Dims shape =
        compiles_slowly(context) ? Dims{150, 170} : random.pick<Dims>({{150, 170}, {9, 60, 70}});
    FeatureOptions options{.sigma = {}, .mode = {all_modes.at(random.between(0, 4))}, .cval = 0.5};
    for (const i64 extent : shape)
      options.sigma.push_back(extent == 9 ? 1.5 : random.pick({6.5, 9.0, 30.0, 45.0}));
    const Array input = random.array(random.pick({DType::float32, real_dtypes(context).back()}), shape);
    const Feature feature = random.pick({magnitude, laplacian, hessian});
    EXPECT_TRUE(is_accurate(feature.run(context, scattered(context, input, random), options), feature, input,
                            options));
  });
}

TEST_P(Features, KeepTheirAccuracyAtEverySigma) {
  const Context context = make_context();
  if (compiles_slowly(context)) GTEST_SKIP() << "each case is a new kernel";
  for (const DType real : real_dtypes(context)) {
    // The summed errors of an impulse's response bound the error on any data.
    const Array impulse = filled(real, {1, 401}, 0);
    context.copy(filled(real, {}, 1), impulse.indexed(0, 0).indexed(0, 200));
    for (const double sigma : {1.1, 2.4, 3.0, 5.3, 12.0}) {
      for (const Feature& feature : {magnitude, laplacian}) {
        const Reference reference =
            reference_gaussian(impulse, {.sigma = {0, sigma}, .order = {0, feature.order}});
        const std::vector<double> found =
            values_of<double>(feature.run(context, impulse, {.sigma = {sigma}}));
        const auto error = [&](double a, double b) {
          return std::abs(a - (feature.order == 1 ? std::abs(b) : b));
        };
        EXPECT_LE(std::transform_reduce(found.begin(), found.end(), reference.values.begin(), 0.0,
                                        std::plus(), error),
                  reference.scale * (real == DType::float32 ? 3e-4 : 2e-7))
            << real << " at sigma " << sigma;
      }
    }
  }
}

TEST_P(Features, GiveTheCurvaturesOfAQuadraticInTheUnitOfSpacing) {
  const Context context = make_context();
  if (compiles_slowly(context)) GTEST_SKIP() << "each case is a new kernel";
  constexpr i64 side = 161;
  std::vector<double> values;
  for (i64 i = 0; i < side * side; ++i) {
    const i64 row = i / side - side / 2;
    const i64 column = i % side - side / 2;
    const double y = 2.0 * static_cast<double>(row);
    const double x = 0.5 * static_cast<double>(column);
    values.push_back(3 * y - 4 * x + y * y + 4 * x * y - 2 * x * x);
  }
  const Array image = array_of(values, {side, side});
  for (const double sigma : {0.05, 0.6, 2.0}) {
    const auto middle = [&](const Feature& feature) {
      const View all = feature.run(context, image, {.sigma = {sigma}, .spacing = {2, 0.5}});
      return all.indexed(all.rank() - 1, side / 2).indexed(all.rank() - 2, side / 2);
    };
    EXPECT_TRUE(near(middle(magnitude), {5}, 1e-10));
    EXPECT_TRUE(near(middle(laplacian), {-2}, 1e-10));
    EXPECT_TRUE(near(middle(hessian), {4, -6}, 1e-10));
  }
}

TEST_P(Features, AFlatGroundGivesExactlyZero) {
  const Context context = make_context();
  constexpr double ground = 12345.678F;
  const std::vector features =
      compiles_slowly(context) ? std::vector{hessian} : std::vector{magnitude, laplacian, hessian};
  for (const Feature& feature : features) {
    for (const double sigma : compiles_slowly(context) ? std::vector{1.1} : std::vector{1.1, 4.0, 7.0}) {
      for (const Dims& shape : {Dims{60, 555}, Dims{60, 9, 12}}) {
        const Array input = filled(DType::float32, shape, ground);
        input.elements<f32>()[0] = 1e6;
        const Array result = feature.run(context, input, {{sigma}, {BorderMode::constant}, ground});
        const int axis = result.rank() - input.rank();
        const View far = result.sliced(axis, static_cast<i64>(6.5 * sigma) + 1, shape[0]);
        EXPECT_TRUE(near(far, std::vector(far.size(), 0.0), 0)) << "sigma " << sigma;
        EXPECT_NE(values_of<f32>(result.sliced(axis, 1, 2)).front(), 0);
      }
    }
  }
}

TEST_P(Features, ANonFiniteSampleSpoilsTheResultsWithinFourSigma) {
  const Context context = make_context();
  constexpr i64 side = 24;
  for (const f32 sample : {std::numeric_limits<f32>::quiet_NaN(), -std::numeric_limits<f32>::infinity()}) {
    const Array input = Random(3).array(DType::float32, {side, side});
    input.elements<f32>()[20 * side + 18] = sample;
    const std::vector<f32> values = values_of<f32>(hessian_eigenvalues(context, input, {.sigma = {1.1}}));
    for (i64 i = 0; i < std::ssize(values); ++i) {
      const bool is_near = std::abs(i / side % side - 20) <= 4 && std::abs(i % side - 18) <= 4;
      ASSERT_TRUE(is_near ? std::isnan(values[i]) : std::isfinite(values[i])) << i;
    }
  }
}

TEST_P(Features, ANanSpoilsAWideFeatureWithinFourSigmaToo) {
  const Array input = Random(3).array(DType::float32, {150, 170});
  input.elements<f32>()[70 * 170 + 80] = NAN;
  const std::vector<f32> values = values_of<f32>(laplace(make_context(), input, {.sigma = {9}}));
  EXPECT_EQ(std::ranges::count_if(values, [](f32 value) { return std::isnan(value); }), 73 * 73);
}

TEST_P(Features, SquaresNeitherOverflowNorVanish) {
  const Context context = make_context();
  const FeatureOptions options{.sigma = {1.1, 1.1, 1.1}, .mode = {BorderMode::constant}};
  for (const f32 scale : {1e-25F, 1e30F}) {
    const Array input = Random(4).array(DType::float32, {3, 9, 12});
    for (f32& value : input.elements<f32>()) value *= scale;
    expect_accurate(context, hessian, input, options);
    if (!compiles_slowly(context)) expect_accurate(context, magnitude, input, options);
  }
}

TEST_P(Features, NearlyEqualEigenvaluesKeepAllTheirDigits) {
  const Context context = make_context();
  constexpr i64 count = 3000;
  Random random(5);
  std::vector<double> hessians(6 * count);
  std::vector<double> expected(3 * count);
  for (i64 i = 0; i < count; ++i) {
    const auto beside = [&](double value) {
      return value + random.pick({0, 1, -1}) * std::pow(10, random.real(-17, 0)) / 2;
    };
    std::array values{random.pick({0.0, random.real(-1, 1)}), 0.0, 0.0};
    values[1] = beside(values[0]);
    values[2] = random.chance(0.5) ? beside(values[0]) : random.real(-1, 1);
    Matrix matrix{{{values[0], 0, 0}, {0, values[1], 0}, {0, 0, values[2]}}};
    for (int turn = 0; turn < i % 4; ++turn) rotate(matrix, turn, (turn + 1) % 3, random.real(0, 7));
    const std::array entries{matrix[0][0], matrix[1][1], matrix[2][2],
                             matrix[0][1], matrix[0][2], matrix[1][2]};
    for (i64 d = 0; d < 6; ++d) hessians[d * count + i] = entries.at(d);
    std::ranges::sort(values, std::greater());
    for (i64 k = 0; k < 3; ++k) expected[k * count + i] = values.at(k);
  }
  for (const DType real : real_dtypes(context)) {
    const View arrays = context.to_device(array_as(real, hessians, {2, 3 * count}));
    Job job(context, {arrays});
    (job.on_gpu() ? features_detail::combine_on_gpu : features_detail::combine_on_cpu)(
        job, {features_detail::HESSIAN_EIGENVALUES, 3, count, arrays.indexed(0, 0), arrays.indexed(0, 1)}, 1);
    job.finish();
    EXPECT_TRUE(near(arrays.indexed(0, 0), expected, real == DType::float32 ? 8e-7 : 3e-15));
    const std::vector<double> found = values_of<double>(arrays.indexed(0, 0));
    EXPECT_TRUE(std::equal(found.begin() + count, found.end(), found.begin(), std::less_equal()));
  }
}

TEST_P(Features, StreamWhenHalosAreLongerThanASlab) {
  const Array input = Random(6).array(DType::float32, {120, 150});
  const Context context = make_context({.memory_limit = input.nbytes() / 2});
  expect_accurate(context, hessian, input, {.sigma = std::vector(2, compiles_slowly(context) ? 1.1 : 20)});
  EXPECT_LE(context.last_run().peak_device_bytes, input.nbytes() / 2);
}

TEST_P(Features, TakeNoMoreThanOneCopyOfTheResult) {
  const Context context = make_context();
  const Array input = context.to_device(Random(7).array(DType::float32, {70, 50, 140}));
  const Array out = context.empty(DType::float32, input.shape());
  laplace(context, input, out, {.sigma = {1.1}});
  EXPECT_LE(context.last_run().peak_device_bytes, out.nbytes());
}

TEST(FeatureTaps, AreAsAccurateAsTheGaussianWhereverTheyAreFused) {
  using namespace features_detail;
  for (const DType real : {DType::float32, DType::float64}) {
    for (int tenths = 11; tenths <= (real == DType::float32 ? 60 : 47); ++tenths) {
      const double sigma = tenths / 10.0;
      const FeaturePlan plan = make_plan(HESSIAN_EIGENVALUES, real, {9, 9}, {.sigma = {sigma}}, real);
      for (int order = 0; order < ORDERS; ++order) {
        const Kernel exact = gaussian_kernel(sigma, order);
        std::vector<double> taps = plan.axes[0].taps.at(order);
        ASSERT_TRUE(plan.axes[0].is_direct && plan.axes[0].radius <= LARGEST_FUSED_RADIUS)
            << real << " at sigma " << sigma;
        taps.resize(exact.size() / 2 + 1);
        // The weight in the middle is whatever gives a constant its right result.
        if (order == 2) taps[0] = -2 * std::reduce(taps.begin() + 1, taps.end());
        double error = 0;
        double scale = 0;
        for (std::size_t k = 0; k < taps.size(); ++k) {
          const double weight = exact[exact.size() / 2 + k];
          error += (k == 0 ? 1 : 2) * std::abs(taps[k] - weight);
          scale += (k == 0 ? 1 : 2) * std::abs(weight);
        }
        EXPECT_LE(error, scale * stated_tolerance(real, 1, {.sigma = {sigma}, .order = {order}}))
            << real << " at sigma " << sigma << ", order " << order;
      }
    }
  }
}

TEST(FeatureOptions, AreChecked) {
  const Context context;
  const Array image = Array::zeros(DType::uint8, {4, 5});
  const auto refuses = [&](const Feature& feature, const FeatureOptions& options, std::string_view words) {
    return throws<ValueError>([&] { feature.run(context, image, options); }, {words});
  };
  EXPECT_TRUE(refuses(laplacian, {.sigma = {-1}}, "sigma must be finite and not negative, not -1"));
  EXPECT_TRUE(refuses(laplacian, {.sigma = {0}}, "sigma must be above 0"));
  EXPECT_TRUE(refuses(laplacian, {.sigma = {1, 2, 3}}, "sigma has 3 values"));
  EXPECT_TRUE(refuses(magnitude, {.sigma = {1}, .spacing = {0}}, "spacing"));
  EXPECT_TRUE(refuses(magnitude, {{1}, {BorderMode::constant}, 1e300}, "cval 1e+300"));
  EXPECT_TRUE(refuses(hessian, {.sigma = {1}, .axes = {1}}, "2 or 3 axes"));
  EXPECT_TRUE(throws<TypeError>([&] { laplace(context, image, image, {.sigma = {1}}); }, {"out", "uint8"}));
  const Array flat(DType::float32, image.shape());
  EXPECT_TRUE(
      throws<ValueError>([&] { hessian_eigenvalues(context, image, flat, {.sigma = {1}}); }, {"(2, 4, 5)"}));
}

}  // namespace
}  // namespace voxpace::test
