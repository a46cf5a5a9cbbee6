// The default test: what it finds, what it rejects, and the noise that it measures.

#include <set>

#include "ops/gaussfit/spectrograms.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(GaussFitAutomatic);

constexpr GaussFitOptions usual{.sigma = 3.5};

std::set<i64> bins_with_hits(const GaussFitResult& found) {
  const std::span<i64> bins = found.hits["bin"].elements<i64>();
  return {bins.begin(), bins.end()};
}

Array level(const Dims& shape, double value) {
  Array power(DType::float64, shape);
  std::ranges::fill(power.elements<f64>(), value);
  return power;
}

TEST_P(GaussFitAutomatic, TinyArrayOnTheDeviceHasItsNoiseMeasuredThere) {
  Random random(1);
  const GaussFitOptions options{.sigma = 2};
  const Array power = noise(random, {2, 32, 5}, 20);
  add_pulse(power, 7, 12, 3, options);
  const Array narrow = converted(power, DType::float32);
  const GaussFitResult found = gaussfit(make_context(), make_context().to_device(narrow), options);
  EXPECT_EQ(bins_with_hits(found), std::set<i64>{2});
  EXPECT_EQ(found.spectra_per_point, gaussfit_noise(Context(), narrow, options));
  EXPECT_TRUE(agrees(found, narrow, options));
}

TEST_P(GaussFitAutomatic, FindsPulsesOfAnyStrengthInRawAndAveragedSpectra) {
  Random random(2);
  for (const auto& [spectra, faintest] : {std::pair(1, 25.0), {4, 6.0}, {102, 0.8}}) {
    const Array power = noise(random, {64, 100}, spectra);
    for (i64 bin = 0; bin < 6; ++bin)
      add_pulse(power, bin, 6 + 10 * bin, faintest * std::pow(10, bin), usual);
    const Array narrow = converted(power, DType::float32);
    const GaussFitResult found = gaussfit(make_context(), narrow, usual);
    EXPECT_EQ(bins_with_hits(found), (std::set<i64>{0, 1, 2, 3, 4, 5})) << spectra;
    const PulseFit best = found.best.value_or(PulseFit{});
    EXPECT_GE(best.bin, 2);
    EXPECT_NEAR(best.offset, 6 + 10 * best.bin, 1);
    EXPECT_TRUE(agrees(found, narrow, usual));
  }
}

TEST_P(GaussFitAutomatic, RejectsSpikesAndSteps) {
  Random random(3);
  for (const int spectra : {1, 102}) {
    const Array power = noise(random, {64, 100}, spectra);
    for (i64 bin = 0; bin < 8; ++bin) {
      const double height = 30 * std::pow(4, bin);
      at(power, bin, 5 + 7 * bin) += height;
      for (i64 time = 57 - 7 * bin; time < 64; ++time) at(power, 10 + bin, time) += height;
    }
    const GaussFitResult found = gaussfit(make_context(), for_device(make_context(), power), usual);
    EXPECT_EQ(found.hits.rows(), 0) << spectra;
    EXPECT_GT(found.best.value_or(PulseFit{}).z, 10);
  }
}

TEST_P(GaussFitAutomatic, MeasuresTheNoiseWhateverTheLevelsRebinAndLayout) {
  const Context context = make_context();
  for_seeds(8, [&](Random& random) {
    const int spectra = random.pick({1, 2, 7});
    const GaussFitOptions options{.sigma = 2, .rebin = random.pick<i64>({1, 3})};
    const i64 times = random.pick<i64>({32, 64, 300}) * options.rebin;
    const Array power = noise(random, {2, 2, times, 150}, spectra);
    for (i64 line = 0; line < 600; ++line) {
      const double gain = std::exp(random.real(-20, 20));
      for (i64 time = 0; time < times; ++time) at(power, line, time) *= gain;
    }
    const double measured =
        gaussfit_noise(context, scattered(context, for_device(context, power), random), options);
    const auto truth = static_cast<double>(spectra * options.rebin);
    EXPECT_NEAR(measured, truth, spectra == 1 ? 0 : 0.06 * truth);
    EXPECT_EQ(gaussfit_noise(Context(), power, options), measured);
  });
}

TEST_P(GaussFitAutomatic, MeasuresTheNoiseBesideInterferenceAndBlankedBins) {
  const Context context = make_context();
  Random random(4);
  const Array quiet = noise(random, {64, 60}, 50);
  const Array rough = noise(random, {64, 15});
  for (const double blank : {0.0, 1.0, std::numeric_limits<double>::quiet_NaN()}) {
    const Array power = level({64, 5000}, blank);
    Context().copy(quiet, power.sliced(1, 3000, 3060));
    Context().copy(rough, power.sliced(1, 4000, 4015));
    EXPECT_NEAR(gaussfit_noise(context, context.to_device(for_device(context, power)), usual), 50, 5)
        << blank;
  }
}

TEST_P(GaussFitAutomatic, FindsOnlyTheBellsInInputWithoutNoise) {
  for (const auto& [floor, height] : {std::pair(1.0, 1e-3), {0.3, 5.0}, {1e-3, 1e9}, {0.0, 1.0}}) {
    for (const double sigma : {1.0, 3.5}) {
      const GaussFitOptions options{.sigma = sigma};
      const Array power = level({64, 6}, floor);
      add_pulse(power, 1, 20, height, options);
      at(power, 2, 30) += height;
      for (i64 time = 0; time < 64; ++time) {
        at(power, 3, time) += time > 50 ? height : 0;
        at(power, 4, time) += height * static_cast<double>(time) / 64;
      }
      const GaussFitResult found = gaussfit(make_context(), converted(power, DType::float32), options);
      EXPECT_TRUE(std::isinf(found.spectra_per_point));
      EXPECT_EQ(bins_with_hits(found), std::set<i64>{1}) << floor << ", sigma " << sigma;
      EXPECT_EQ(found.best.value_or(PulseFit{}).offset, 20);
      EXPECT_TRUE(std::isfinite(found.best.value_or(PulseFit{}).z));
    }
  }
  EXPECT_FALSE(gaussfit(make_context(), for_device(make_context(), level({64, 6}, 0.1)), usual).best);
}

TEST_P(GaussFitAutomatic, FindsNothingInShortBinsOfNoiseOrInSparseCounts) {
  Random random(5);
  EXPECT_EQ(gaussfit(make_context(), for_device(make_context(), noise(random, {16, 5000})), {.sigma = 2})
                .hits.rows(),
            0);
  for (const double chance : {0.01, 0.05, 0.5}) {
    const Array counts(DType::uint8, {64, 3000});
    for (u8& count : counts.elements<u8>()) count = random.chance(chance) ? 1 : 0;
    EXPECT_EQ(gaussfit(make_context(), counts, usual).hits.rows(), 0) << chance;
  }
}

TEST_P(GaussFitAutomatic, AssumesOneNoiseInAllSlabsAndChunks) {
  Random random(6);
  Array power = noise(random, {64, 400}, 8);
  Context().copy(noise(random, {64, 100}, 12), power.sliced(1, 300, 400));
  for (const i64 bin : {5, 390}) add_pulse(power, bin, 30, 5, usual);
  power = for_device(make_context(), power);
  const GaussFitResult whole = gaussfit(make_context(), power, usual);
  EXPECT_EQ(bins_with_hits(whole), (std::set<i64>{5, 390}));
  expect_same(gaussfit(make_context({.memory_limit = 50'000}), power, usual), whole);

  GaussFitOptions options = usual;
  const auto search = [&](i64 first, i64 end) {
    return gaussfit_partial(make_context(), power.sliced(1, first, end), {0, first}, power.shape(), options);
  };
  EXPECT_TRUE(throws<ValueError>([&] { search(0, 300); }, {"spectra_per_point", "gaussfit_noise"}));
  options.spectra_per_point = gaussfit_noise(make_context(), power, options);
  expect_same(gaussfit_finish(gaussfit_merge(search(300, 400), search(0, 300))), whole);
}

}  // namespace
}  // namespace voxpace::test
