// Smoothing keeps to its data: within the range, exact on a flat ground, and with no peak of its own.

#include <algorithm>
#include <cmath>

#include "core/shape.hpp"
#include "ops/filter/gaussian/reference.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(GaussianFlatGround);

/// The peaks of an image above `ground`, or with a `sign` of -1 its pits below. A plateau counts once.
int count_peaks(const View& image, double ground, double sign) {
  const std::vector<double> values = values_of<double>(image);
  const i64 width = image.shape().back();
  const i64 height = image.size() / width;
  std::vector<bool> seen(values.size());
  int peaks = 0;
  for (i64 start = 0; start < image.size(); ++start) {
    if (seen[start] || sign * values[start] <= sign * ground) continue;
    bool is_peak = true;
    seen[start] = true;
    for (std::vector<i64> plateau{start}; !plateau.empty();) {
      const i64 at = plateau.back();
      plateau.pop_back();
      for (i64 y = std::max<i64>(at / width - 1, 0); y < std::min(at / width + 2, height); ++y) {
        for (i64 x = std::max<i64>(at % width - 1, 0); x < std::min(at % width + 2, width); ++x) {
          const i64 next = y * width + x;
          if (sign * values[next] > sign * values[start]) is_peak = false;
          if (values[next] != values[start] || seen[next]) continue;
          seen[next] = true;
          plateau.push_back(next);
        }
      }
    }
    peaks += is_peak ? 1 : 0;
  }
  return peaks;
}

/// Whether the result is `gain` times the sample wherever a reflected line has no other value within
/// `radius`.
testing::AssertionResult is_exact_where_flat(const View& result, const View& input, int axis, i64 radius,
                                             double gain = 1) {
  const auto samples = values_of<double>(input);
  const auto results = values_of<double>(result);
  const i64 stride = dense_strides(input.shape())[axis];
  const i64 length = input.shape()[axis];
  i64 flat_count = 0;
  for (i64 i = 0; i < input.size(); ++i) {
    const i64 position = i / stride % length;
    bool is_flat = true;
    for (i64 k = std::max(-radius, -position); is_flat && k <= std::min(radius, length - 1 - position); ++k) {
      is_flat = samples[i + k * stride] == samples[i];
    }
    flat_count += is_flat ? 1 : 0;
    if (!is_flat || results[i] == gain * samples[i]) continue;
    return testing::AssertionFailure() << "element " << i << " is off by " << results[i] - gain * samples[i];
  }
  return flat_count > 0 ? testing::AssertionSuccess() : testing::AssertionFailure() << "nothing is flat";
}

/// Lines of terraces at any heights, with spots and stretches of noise between them.
Array terraces(Random& random, DType dtype, i64 length, i64 lines, double sigma) {
  std::vector<double> values;
  while (std::ssize(values) < length * lines) {
    values.insert(values.end(), random.between(1, static_cast<i64>(30 * sigma)),
                  random.pick({0.0, 1.0, 100.0, -0.3, random.real(-1e4, 1e4)}));
    for (i64 i = random.pick({0, 1, 40}); i > 0; --i) values.push_back(random.real(-100, 100));
  }
  values.resize(length * lines);
  return array_as(dtype, values, {lines, length});
}

TEST_P(GaussianFlatGround, TwentySpotsGiveTwentyPeaks) {
  const Context context = make_context();
  Random random(1);
  for (const DType dtype : real_dtypes(context)) {
    for (const double sigma : {1.0, 3.0, 4.0, 11.0}) {
      for (const auto [ground, sign, decades] : {std::array{0.0, 1.0, 6.0}, {100, 1, 3}, {100, -1, 3}}) {
        const auto cell = static_cast<i64>(16 * sigma) + 1;
        const Dims shape{4 * cell, 5 * cell};
        std::vector<double> values(element_count(shape), ground);
        const auto place = [&](i64 index) {
          return index * cell + random.between(cell * 3 / 8, cell * 5 / 8);
        };
        for (i64 spot = 0; spot < 20; ++spot) {
          values[place(spot / 5) * shape[1] + place(spot % 5)] +=
              sign * std::pow(10, random.real(0, decades));
        }
        SCOPED_TRACE(testing::Message()
                     << dtype << ", sigma " << sigma << ", ground " << ground << ", sign " << sign);
        const Array result = gaussian(context, array_as(dtype, values, shape), {.sigma = {sigma}});
        EXPECT_EQ(count_peaks(result, ground, sign), 20);
        EXPECT_EQ(count_peaks(result, ground, -sign), 0);
      }
    }
  }
}

TEST_P(GaussianFlatGround, WideSpotsGiveOnePeakEach) {
  const Context context = make_context();
  for_seeds(runs_kernels() ? 6 : 20, [&](Random& random) {
    const Dims shape{random.between(440, 460), random.between(660, 680)};
    const auto [ground, sign] = random.pick<std::array<double, 2>>({{0, 1}, {100, 1}, {5000, -1}, {-0.3, 1}});
    std::vector<double> values(element_count(shape), ground);
    for (int spot = 0; spot < 6; ++spot) {
      const i64 middle_y = spot / 3 * 220 + random.between(80, 140);
      const i64 middle_x = spot % 3 * 220 + random.between(80, 140);
      const double width = random.real(10, 14);
      for (i64 y = -60; y <= 60; ++y) {
        for (i64 x = -60; x <= 60; ++x) {
          values[(middle_y + y) * shape[1] + middle_x + x] +=
              sign * std::round(1000 * std::exp(-static_cast<double>(x * x + y * y) / (2 * width * width)));
        }
      }
    }
    const Array input = array_as(random.pick({DType::float32, real_dtypes(context).back()}), values, shape);
    const double sigma = random.pick({3.6, 4.0, 6.0, 8.0, random.real(3, 20)});
    const Array result = gaussian(context, input, {.sigma = {sigma}});
    ASSERT_EQ(count_peaks(result, values_of<double>(input)[0], sign), 6) << sigma;
    ASSERT_EQ(count_peaks(result, values_of<double>(input)[0], -sign), 0) << sigma;
  });
}

TEST_P(GaussianFlatGround, TwoSpotsGiveNoThirdPeakWhereTheirTailsCross) {
  for (const double sigma : {3.0, 4.4, 7.0, 20.0, 70.0}) {
    const auto lines = static_cast<i64>(5 * sigma);
    const i64 length = 6 * lines;
    std::vector<double> values(lines * length);
    for (i64 line = 0; line < lines; ++line)
      values[line * length + 2 * lines] = values[line * length + lines * 16 / 5 + line] = 1;
    const Array result =
        gaussian(make_context(), array_as(DType::float32, values, {lines, length}), {.sigma = {0, sigma}});
    for (i64 line = 0; line < lines; ++line)
      ASSERT_EQ(count_peaks(result.indexed(0, line), 0, 1), 2) << sigma << ", " << line;
  }
}

TEST_P(GaussianFlatGround, GapsAndMasksBetweenBrightAndDarkSpotsStayFlat) {
  const Context context = make_context();
  for_seeds(runs_kernels() ? 6 : 20, [&](Random& random) {
    const double sigma = random.pick({2.0, 5.0, 9.0});
    const double ground = static_cast<f32>(random.real(-100, 100));
    const Dims shape{200, 210};
    std::vector<double> values(element_count(shape), ground);
    values[5] += 1e4;
    values[200] -= 1e4;
    const Array mask = array_as(DType::uint8, std::vector(values.size(), 1.0), shape);
    for (i64 i = 70 * shape[1]; i < std::ssize(values); ++i) {
      if (random.chance(0.1) || (i / shape[1] > 100 && i % shape[1] > 150)) values[i] = NAN;
      mask.data<u8>()[i] = random.chance(0.9);
    }
    GaussianOptions options{.sigma = {sigma}, .nan = NanPolicy::omit};
    if (random.chance(0.5)) options.mask = mask;
    const auto result =
        values_of<double>(gaussian(context, array_as(DType::float32, values, shape), options));
    for (i64 i = 60 * shape[1]; i < std::ssize(values); ++i) {
      if (std::isnan(result[i]) && i % shape[1] > 150) continue;
      ASSERT_EQ(result[i], options.mask && mask.data<u8>()[i] == 0 ? 0 : ground) << i << ", sigma " << sigma;
    }
  });
}

TEST_P(GaussianFlatGround, BrightAndDarkSpotsOnALineStayApartAtAnySigma) {
  const Context context = make_context();
  for (const DType dtype : real_dtypes(context)) {
    for (const double sigma : {0.7, 3.5, 20.0, 128.0, 400.0}) {
      const auto cell = static_cast<i64>(14 * sigma) + 1;
      std::vector<double> values(10 * cell, 7);
      for (i64 spot = 0; spot < 10; ++spot) values[spot * cell + cell / 2] += std::pow(-3, spot + 4);
      const Array result = gaussian(context, array_as(dtype, values, {10 * cell}), {.sigma = {sigma}});
      EXPECT_EQ(count_peaks(result, 7, 1), 5) << dtype << ", sigma " << sigma;
      EXPECT_EQ(count_peaks(result, 7, -1), 5) << dtype << ", sigma " << sigma;
    }
  }
}

TEST_P(GaussianFlatGround, AMaskStaysBetweenZeroAndOneWhateverItsTrueBytes) {
  const Array mask = Array::zeros(DType::boolean, {300, 300});
  for (i64 y = 50; y < 250; ++y) std::fill_n(mask.data<u8>() + y * 300 + 50, 200, y % 2 == 0 ? 1 : 255);
  for (const double sigma : {2, 4, 8}) {
    const Array result = gaussian(make_context(), mask, {.sigma = {sigma}});
    const auto [least, greatest] = std::ranges::minmax(values_of<double>(result));
    EXPECT_EQ(least, 0);
    EXPECT_EQ(greatest, 1);
    EXPECT_EQ(count_peaks(result, 0, 1), 1) << sigma;
  }
}

TEST_P(GaussianFlatGround, EveryTerraceKeepsItsHeightAndHasNoSlope) {
  const Context context = make_context();
  for_seeds(runs_kernels() ? 20 : 60, [&](Random& random) {
    const double sigma = random.pick({0.8, 2.0, 2.7, 3.5, 8.0, 40.0});
    const i64 length = random.pick<i64>({1024, 1500, sigma < 10 ? 17001 : 3001});
    const int axis = static_cast<int>(random.between(0, 1));
    const Array lines =
        terraces(random, random.pick({DType::float32, real_dtypes(context).back()}), length, 9, sigma);
    const Array input = Context().to_host(lines.transposed({1 - axis, axis}));
    GaussianOptions options{.sigma = {sigma}, .axes = {axis}};
    const auto radius = [&](double sigmas) { return static_cast<i64>(std::ceil(sigmas * sigma)); };
    const double further = input.dtype() == DType::float64 ? 1 : 0;
    ASSERT_TRUE(is_exact_where_flat(gaussian(context, input, options), input, axis, radius(6 + further)));
    options.order = {random.pick({1, 2})};
    ASSERT_TRUE(
        is_exact_where_flat(gaussian(context, input, options), input, axis, radius(6.5 + further), 0));
  });
}

TEST_P(GaussianFlatGround, EveryMethodKeepsConstantsAndTheRange) {
  const Context context = make_context();
  for_seeds(runs_kernels() ? 30 : 150, [&](Random& random) {
    const DType dtype = random.pick({DType::float32, real_dtypes(context).back()});
    const Dims shape = random.pick<Dims>({{40, 64}, {1100, 9}, {3, 2100}});
    const double ground = static_cast<f32>(random.real(-100, 100));
    const GaussianOptions options{.sigma = {random.pick({2.0, 3.5, 9.0, 300.0})},
                                  .mode = {all_modes[random.between(0, 4)]},
                                  .cval = ground,
                                  .method = random.pick({GaussianMethod::automatic, GaussianMethod::direct,
                                                         GaussianMethod::young_van_vliet})};
    std::vector<double> values(element_count(shape), ground);
    ASSERT_TRUE(near(gaussian(context, array_as(dtype, values, shape), options), values, 0));

    const double sign = random.pick({-1, 1});
    for (int patch = 0; patch < 5; ++patch) {
      const i64 count = random.pick({1, 2, 20, 700});
      std::fill_n(values.begin() + random.between(0, std::ssize(values) - count), count,
                  ground + sign * random.pick({1e-4, 1.0, 1e3}));
    }
    const Array input = array_as(dtype, values, shape);
    const auto [low, high] = std::ranges::minmax(values_of<double>(input));
    const auto [least, greatest] = std::ranges::minmax(values_of<double>(gaussian(context, input, options)));
    ASSERT_GE(least, low);
    ASSERT_LE(greatest, high);
  });
}

TEST_P(GaussianFlatGround, AnEndlessSigmaKeepsTheRangeOfAFewSpots) {
  const Context context = make_context();
  for_seeds(runs_kernels() ? 10 : 100, [&](Random& random) {
    const Dims shape{20, random.pick<i64>({3, 48, 60, 96, 700})};
    std::vector<double> values(element_count(shape));
    for (int spot = 0; spot < 40; ++spot)
      values[random.between(0, std::ssize(values) - 1)] = random.real(0, 1);
    const GaussianOptions options{.sigma = {0, random.pick({1e4, 1e7, 1e300})},
                                  .mode = {all_modes[random.between(0, 4)]}};
    const Array result = gaussian(context, array_as(DType::float32, values, shape), options);
    ASSERT_GE(std::ranges::min(values_of<double>(result)), 0) << shape << ", sigma " << options.sigma[1];
  });
}

TEST(GaussianOnCpu, ASigmaFarLongerThanARepeatingLineLeavesItFlat) {
  const Context context;
  for (const BorderMode mode : {BorderMode::reflect, BorderMode::mirror, BorderMode::wrap}) {
    for (const i64 length : {345, 2634}) {
      std::vector<double> values(length, 1);
      values[length / 3] = 1e6;
      const auto result = values_of<double>(gaussian(context, array_as(DType::float32, values, {length}),
                                                     {.sigma = {5.0 * length}, .mode = {mode}}));
      EXPECT_EQ(std::ranges::count(result, result[0]), length);
    }
  }
}

TEST_P(GaussianFlatGround, TerracesKeepTheStatedAccuracy) {
  const Context context = make_context();
  for_seeds(20, [&](Random& random) {
    const double sigma = random.pick({2.0, 3.5, 8.0, 60.0});
    const Array input = terraces(random, random.pick({DType::float32, real_dtypes(context).back()}),
                                 random.pick<i64>({256, 1500, 9001}), 2, sigma);
    const GaussianOptions options{.sigma = {0, sigma},
                                  .order = {0, random.pick({0, 0, 1, 2})},
                                  .mode = {all_modes[random.between(0, 4)]},
                                  .cval = 3};
    ASSERT_TRUE(is_accurate(gaussian(context, input, options), input, options));
  });
}

}  // namespace
}  // namespace voxpace::test
