#include <algorithm>
#include <cmath>
#include <limits>

#include "core/shape.hpp"
#include "ops/filter/gaussian/reference.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(GaussianNonFinite);

/// Random values from 1 to 2, a few of them replaced.
std::vector<double> with_replacements(Random& random, i64 count, int bad_count,
                                      std::initializer_list<double> bad) {
  std::vector<double> values(count);
  for (double& value : values) value = static_cast<f32>(random.real(1, 2));
  for (int i = 0; i < bad_count; ++i) values[random.between(0, count - 1)] = random.pick(bad);
  return values;
}

template <class Change>
std::vector<double> changed(std::vector<double> values, const Change& change) {
  std::ranges::transform(values, values.begin(), change);
  return values;
}

Reference smoothed(const std::vector<double>& values, const Dims& shape, GaussianOptions options, double cval,
                   double truncate = 12) {
  options.cval = cval;
  options.truncate = truncate;
  return reference_gaussian(array_of(values, shape), options);
}

double finite_or_zero(double value) { return std::isfinite(value) ? value : 0; }
double is_finite(double value) { return std::isfinite(value) ? 1 : 0; }

GaussianOptions random_options(Random& random) {
  return {.sigma = {random.pick({2.0, 4.0}), random.pick({0.0, 2.0, 7.0})},
          .mode = {all_modes[random.between(0, 4)], all_modes[random.between(0, 4)]},
          .cval = random.pick<double>({1.5, NAN})};
}

TEST_P(GaussianNonFinite, TinyImageWithOneNan) {
  const Context context = make_context();
  std::vector<double> values(16 * 40, 1);
  values[8 * 40 + 19] = NAN;
  const Array input = array_as(DType::float32, values, {16, 40});
  // A GPU takes gaps in the pass itself if the filter is narrow.
  for (const double sigma : {1, 4}) {
    const auto result = values_of<double>(gaussian(context, input, {.sigma = {1, sigma}}));
    EXPECT_EQ(std::ranges::count_if(result, [](double value) { return std::isnan(value); }),
              9 * (8 * sigma + 1));
    EXPECT_TRUE(near(gaussian(context, input, {.sigma = {1, sigma}, .nan = NanPolicy::omit}),
                     std::vector(values.size(), 1.0), 0));
  }
}

TEST_P(GaussianNonFinite, TinyVolumeWithAMaskAndAnInfinity) {
  const Dims shape{8, 6, 20};
  std::vector<double> values(element_count(shape), 3);
  values[0] = -INFINITY;
  std::vector<u8> inside(20, 1);
  inside[10] = 0;
  const Array result = gaussian(make_context(), array_as(DType::float32, values, shape),
                                {.sigma = {1}, .mode = {BorderMode::constant}, .mask = array_of(inside)});
  for (i64 i = 0; i < result.size(); ++i) {
    const bool is_near_corner = i / 120 <= 4 && i / 20 % 6 <= 4 && i % 20 <= 4;
    values[i] = is_near_corner ? -INFINITY : 3 * inside[i % 20];
  }
  EXPECT_TRUE(near(result, values, 0));
}

TEST_P(GaussianNonFinite, SpoilFourSigmasAndAreLeftOutBeyond) {
  const Context context = make_context();
  for_seeds(12, [&](Random& random) {
    const Dims shape{random.between(40, 90), random.between(40, 140)};
    const auto values = with_replacements(random, shape[0] * shape[1], 3, {NAN, INFINITY, -INFINITY});
    GaussianOptions options = random_options(random);
    if (std::ranges::count(options.mode, BorderMode::constant) == 0) options.cval = 0;
    std::vector<double> expected =
        smoothed(changed(values, finite_or_zero), shape, options, finite_or_zero(options.cval)).values;
    const auto weight = smoothed(changed(values, is_finite), shape, options, is_finite(options.cval)).values;
    const std::vector<double> truncated = smoothed(values, shape, options, options.cval, 4).values;
    for (std::size_t i = 0; i < expected.size(); ++i) {
      expected[i] = std::isfinite(truncated[i]) ? expected[i] / weight[i] : truncated[i];
    }
    // In place, the input must outlive the attempt that finds the non-finite samples.
    const Array data = context.to_device(array_as(DType::float32, values, shape));
    const Array out = random.chance(0.5) ? data : context.empty(DType::float32, shape);
    gaussian(context, data, out, options);
    ASSERT_TRUE(near(out, expected, 2 * stated_tolerance(DType::float32, 2, options)));
  });
}

TEST_P(GaussianNonFinite, AreFoundWhereverTheyAre) {
  const Context context = make_context();
  constexpr i64 length = 9001;
  for (const double sigma : {2.0, 8.0, 500.0}) {
    for (const i64 place : {i64{0}, length / 2, length - 1}) {
      std::vector<double> values(length, 1);
      values[place] = INFINITY;
      const auto result = values_of<double>(
          gaussian(context, array_as(DType::float32, values, {length}), {.sigma = {sigma}, .order = {1}}));
      EXPECT_EQ(std::ranges::count_if(result, [](double value) { return std::isnan(value); }),
                (place == length / 2 ? 8 : 4) * sigma + 1);
    }
  }
}

TEST(GaussianOnCpu, FindsANanAnywhereOnALineThatItsGaussianCovers) {
  const Context context;
  constexpr i64 length = 6720;
  for (const BorderMode mode : {BorderMode::reflect, BorderMode::wrap}) {
    for (i64 place = 0; place < length; place += 479) {
      std::vector<double> values(length, 3);
      values[place] = NAN;
      const Array result =
          gaussian(context, array_as(DType::float32, values, {length}),
                   {.sigma = {place % 2 == 0 ? 1130.0 : 2000.0}, .mode = {mode}, .nan = NanPolicy::omit});
      EXPECT_TRUE(near(result, std::vector<double>(length, 3), 0)) << place;
    }
  }
}

TEST_P(GaussianNonFinite, OmitIsNormalisedConvolution) {
  const Context context = make_context();
  for_seeds(12, [&](Random& random) {
    const Dims shape{80, 100};
    auto values = with_replacements(random, shape[0] * shape[1], 1000, {NAN, INFINITY});
    for (i64 y = 10; y < 60; ++y) std::fill_n(values.begin() + y * shape[1], 70, NAN);
    GaussianOptions options = random_options(random);
    options.nan = NanPolicy::omit;
    const auto weights = changed(values, is_finite);
    const auto sum =
        smoothed(changed(values, finite_or_zero), shape, options, finite_or_zero(options.cval)).values;
    const auto weight = smoothed(weights, shape, options, is_finite(options.cval)).values;
    const auto in_window = smoothed(weights, shape, options, is_finite(options.cval), 4).values;
    const auto result =
        values_of<double>(gaussian(context, array_as(DType::float32, values, shape), options));
    for (std::size_t i = 0; i < result.size(); ++i) {
      ASSERT_EQ(std::isnan(result[i]), in_window[i] == 0) << i;
      if (in_window[i] == 0) continue;
      ASSERT_NEAR(result[i], sum[i] / weight[i], 2 * stated_tolerance(DType::float32, 2, options) / weight[i])
          << i;
      ASSERT_TRUE(result[i] >= 1 && result[i] <= 2) << result[i];
    }
  });
}

// Only the surroundings of a few gaps are filtered again, and a mask of ones makes that the whole.
TEST_P(GaussianNonFinite, AFewInALargeArrayGiveWhatTheWholePathGives) {
  const Context context = make_context();
  for_seeds(runs_kernels() ? 16 : 60, [&](Random& random) {
    const Dims shape = random.pick<Dims>({{40000}, {900, 170}, {3, 700, 40}, {150, 30, 3}});
    auto values = with_replacements(random, element_count(shape), static_cast<int>(random.between(1, 3)),
                                    {NAN, INFINITY});
    if (random.chance(0.3)) values[random.pick<i64>({0, std::ssize(values) - 1})] = NAN;
    const Array input = array_as(DType::float32, values, shape);
    GaussianOptions options{.sigma = {},
                            .mode = {all_modes[random.between(0, 3)]},
                            .nan = random.pick({NanPolicy::propagate, NanPolicy::omit})};
    for (const i64 extent : shape)
      options.sigma.push_back(extent == 3 ? 0 : random.pick({0.3, 2.0, 6.0, 9.0}));
    const Array result = gaussian(context, input, options);
    options.mask = array_of<u8>({1});
    ASSERT_TRUE(near(result, values_of<double>(gaussian(context, input, options)), 5e-7));
  });
}

TEST_P(GaussianNonFinite, AMaskKeepsTheSamplesOutsideItApart) {
  const Context context = make_context();
  for_seeds(12, [&](Random& random) {
    const Dims shape{random.between(1, 3), random.between(30, 60), random.between(100, 240)};
    const Dims plane{shape[1], shape[2]};
    const auto values = with_replacements(random, element_count(shape), 4, {NAN, -INFINITY});
    const auto inside = changed(std::vector<double>(element_count(plane)),
                                [&](double) { return random.chance(0.4) ? 3.0 : 0.0; });
    std::vector<double> counted = values;
    std::vector<double> weights = values;
    for (std::size_t i = 0; i < values.size(); ++i) {
      counted[i] = inside[i % inside.size()] != 0 ? values[i] : 0;
      weights[i] = inside[i % inside.size()] != 0 ? is_finite(values[i]) : 0;
    }
    GaussianOptions options{.sigma = {0, 2, random.pick({2.0, 9.0})},
                            .mode = {all_modes[random.between(0, 4)]},
                            .nan = random.pick({NanPolicy::propagate, NanPolicy::omit})};
    const auto sum = smoothed(changed(counted, finite_or_zero), shape, options, 0).values;
    const auto weight = smoothed(weights, shape, options, 0).values;
    const auto truncated = smoothed(counted, shape, options, 0, 4).values;

    options.cval = 7;
    options.mask =
        scattered(context, array_as(random.pick({DType::uint8, DType::float32}), inside, plane), random);
    const Array data = context.to_device(array_as(DType::float32, values, shape));
    const Array out = random.chance(0.5) ? data : context.empty(DType::float32, shape);
    gaussian(context, data, out, options);
    const auto result = values_of<double>(out);
    for (std::size_t i = 0; i < result.size(); ++i) {
      if (inside[i % inside.size()] == 0) {
        ASSERT_EQ(result[i], 0) << i;
      } else if (options.nan == NanPolicy::propagate && !std::isfinite(truncated[i])) {
        ASSERT_TRUE(std::isnan(truncated[i]) ? std::isnan(result[i]) : result[i] == truncated[i]) << i;
      } else {
        ASSERT_NEAR(result[i], sum[i] / weight[i],
                    2 * stated_tolerance(DType::float32, 3, options) / weight[i])
            << i;
      }
    }
  });
}

constexpr double ground = 1.7F;

/// Samples are from 1 to 2, or all `ground` if they are flat. `inside` is the mask, if there is one.
void expect_weighted_means(const Context& context, const View& input, const std::vector<double>& inside,
                           GaussianOptions options, bool is_flat) {
  const Dims& shape = input.shape();
  const auto values = values_of<double>(input);
  const bool has_mask = !inside.empty();
  const bool omits = options.nan == NanPolicy::omit;
  std::vector<double> counted = values;
  for (std::size_t i = 0; i < inside.size(); ++i) counted[i] = inside[i] != 0 ? values[i] : 0;
  const double outside = has_mask ? NAN : options.cval;
  const auto sum = smoothed(changed(values, finite_or_zero), shape, options, finite_or_zero(outside)).values;
  const auto weight = smoothed(changed(values, is_finite), shape, options, is_finite(outside)).values;
  const auto in_window = smoothed(changed(values, is_finite), shape, options, is_finite(outside), 4).values;
  const auto truncated = smoothed(counted, shape, options, has_mask ? 0 : outside, 4).values;

  if (has_mask) options.mask = array_as(DType::uint8, inside, shape);
  const auto result = values_of<double>(gaussian(context, input, options));
  const double tolerance = is_flat ? 0 : 2 * stated_tolerance(input.dtype(), shape.size(), options);
  for (std::size_t i = 0; i < result.size(); ++i) {
    if (has_mask && inside[i] == 0) {
      ASSERT_EQ(result[i], 0) << i;
    } else if (omits ? in_window[i] == 0 : std::isnan(truncated[i])) {
      ASSERT_TRUE(std::isnan(result[i])) << i;
    } else if (!omits && std::isinf(truncated[i])) {
      ASSERT_EQ(result[i], truncated[i]) << i;
    } else {
      ASSERT_NEAR(result[i], is_flat ? ground : sum[i] / weight[i], tolerance / weight[i]) << i;
      ASSERT_TRUE(result[i] >= 1 && result[i] <= 2) << result[i];
    }
  }
}

// Tiles of a GPU may hold gaps alone, valid samples alone, or both.
TEST_P(GaussianNonFinite, ASubjectInAnEmptyFieldIsNormalisedConvolution) {
  const Context context = make_context();
  const std::array<Dims, 6> shapes{
      {{130, 900}, {24, 70, 90}, {60, 200, 3}, {70'000}, {2300, 9}, {70, 20, 30}}};
  std::size_t turn = 0;
  for_seeds(runs_kernels() ? 12 : 60, [&](Random& random) {
    const Dims shape = shapes[turn++ % shapes.size()];
    const bool is_flat = random.chance(0.3);
    const bool has_mask = random.chance(0.5);
    auto values = with_replacements(random, element_count(shape), 3, {NAN, INFINITY, -INFINITY});
    std::vector<double> inside(values.size());
    const i64 row = shape.size() > 1 ? element_count(shape) / shape[0] : 1;
    for (i64 i = 0; i < std::ssize(values); ++i) {
      inside[i] = i / row < shape[0] * 2 / 3 && i % row <= row * 2 / 3 ? 1 : 0;
      if (is_flat && std::isfinite(values[i])) values[i] = ground;
      if (inside[i] == 0) values[i] = NAN;
    }
    GaussianOptions options{.sigma = {},
                            .mode = {all_modes[random.between(0, 4)]},
                            .cval = random.pick<double>({ground, NAN}),
                            .nan = random.pick({NanPolicy::propagate, NanPolicy::omit})};
    for (const i64 extent : shape)
      options.sigma.push_back(extent == 3 ? 0 : random.pick({0.7, 2.0, 2.0, 3.0}));
    const DType dtype = random.pick({DType::float32, DType::float32, real_dtypes(context).back()});
    expect_weighted_means(context, array_as(dtype, values, shape), has_mask ? inside : std::vector<double>(),
                          options, is_flat);
  });
}

// The CPU leaves out the blocks that no result needs, and whatever they held must do no harm.
TEST_P(GaussianNonFinite, ASubjectAmongGapsIsNormalisedConvolution) {
  const Context context = make_context();
  for_seeds(runs_kernels() ? 3 : 60, [&](Random& random) {
    const Dims shape{random.between(1, 24), random.between(10, 30), random.between(60, 220)};
    const Array mask = Array::zeros(DType::uint8, shape);
    View subject = mask;
    for (int axis = 0; axis < 3; ++axis) {
      const i64 first = random.chance(0.3) ? 0 : random.between(0, shape[axis] / 2);
      subject = subject.sliced(axis, first, random.between(first + 1, shape[axis]));
    }
    context.copy(array_as(DType::uint8, std::vector(subject.size(), 1.0), subject.shape()), subject);
    const bool has_mask = random.chance(0.3);
    auto values = with_replacements(random, mask.size(), has_mask ? 0 : 2, {NAN});
    for (i64 i = 0; i < mask.size(); ++i) values[i] = mask.data<u8>()[i] != 0 ? values[i] : NAN;
    GaussianOptions options{
        .sigma = {random.pick({0.0, 0.25, 1.0}), random.pick({0.0, 0.25, 1.0}), random.pick({0.5, 2.0, 6.0})},
        .mode = {all_modes[random.between(0, 4)]},
        .cval = random.pick<double>({1.5, NAN}),
        .nan = random.pick({NanPolicy::propagate, NanPolicy::omit})};
    const double outside = has_mask ? NAN : options.cval;
    const auto sum =
        smoothed(changed(values, finite_or_zero), shape, options, finite_or_zero(outside), 7).values;
    const auto weight = smoothed(changed(values, is_finite), shape, options, is_finite(outside), 7).values;
    const bool omits = options.nan == NanPolicy::omit;
    const auto in_window =
        omits ? smoothed(changed(values, is_finite), shape, options, is_finite(outside), 4).values
              : smoothed(values, shape, options, outside, 4).values;

    if (has_mask) options.mask = mask;
    const DType dtype = random.chance(0.7) ? DType::float32 : real_dtypes(context).back();
    const Array out = array_as(dtype, std::vector<double>(values.size(), NAN), shape);
    gaussian(context, array_as(dtype, values, shape), out, options);
    const auto result = values_of<double>(out);
    for (std::size_t i = 0; i < result.size(); ++i) {
      if (has_mask && std::isnan(values[i])) {
        ASSERT_EQ(result[i], 0) << i;
      } else if (!has_mask && !(in_window[i] > 0)) {
        ASSERT_TRUE(std::isnan(result[i])) << i;
      } else {
        ASSERT_NEAR(result[i], sum[i] / weight[i], 2 * stated_tolerance(dtype, 3, options) / weight[i]) << i;
      }
    }
  });
}

TEST_P(GaussianNonFinite, OmitLeavesAConstantAsItIs) {
  std::vector<double> values(64 * 64, 1);
  values[2080] = NAN;
  const Array result = gaussian(make_context(), array_as(DType::float32, values, {64, 64}),
                                {.sigma = {1}, .nan = NanPolicy::omit});
  EXPECT_TRUE(near(result, std::vector<double>(values.size(), 1), 0));
}

TEST_P(GaussianNonFinite, NoDataValuesStayLocalAndFinite) {
  const Context context = make_context();
  constexpr i64 length = 2000;
  constexpr i64 bad_count = 300;
  for (const DType dtype : real_dtypes(context)) {
    const double lowest = dtype == DType::float32 ? std::numeric_limits<f32>::lowest() : -1e308;
    for (const double no_data : {lowest, 1e20}) {
      for (const double sigma : {2.0, 20.0}) {
        Random random(1);
        auto values = with_replacements(random, length, 0, {});
        std::fill_n(values.begin(), bad_count, no_data);
        const Array input = array_as(dtype, values, {length});
        const GaussianOptions options{.sigma = {sigma}};
        const Array result = gaussian(context, input, options);
        EXPECT_TRUE(is_accurate(result, input, options));
        const i64 clear = bad_count + static_cast<i64>(15 * sigma);
        const auto expected = reference_gaussian(input, options).values;
        EXPECT_TRUE(near(result.sliced(0, clear, length), {expected.begin() + clear, expected.end()},
                         2 * stated_tolerance(dtype, 1, options)));
      }
    }
  }
}

}  // namespace
}  // namespace voxpace::test
