#include "voxpace/gaussfit.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/gaussfit/spectrograms.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(GaussFit);

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

TEST_P(GaussFit, TinySearchWhereOnlySomeOffsetsPassTheGate) {
  Random random(1);
  for (const bool prefilter : {false, true}) {
    const GaussFitOptions options{
        .sigma = 2.2, .prefilter = prefilter, .keep = KeepFits::evaluated, .test = GaussFitTest::seti};
    const Array power = pulses(random, {2, 37, 9}, options);
    const GaussFitResult found = gaussfit(make_context(), power, options);
    EXPECT_GT(found.hits.rows(), 5);
    EXPECT_LT(found.hits.rows(), 100);
    EXPECT_TRUE(agrees(found, power, options));
  }
}

TEST_P(GaussFit, TinyCoadditionOfFloat64InTwoRounds) {
  VOXPACE_NEEDS_FLOAT64(make_context());
  Random random(2);
  const GaussFitOptions options{.sigma = 1, .rebin = 70, .keep = KeepFits::all};
  EXPECT_TRUE(is_right(make_context(), pulses(random, {16 * 70, 2}, options, DType::float64), options));
}

TEST_P(GaussFit, AgreesWithTheReferenceForAnyLengthWidthAndLayout) {
  const Context context = make_context();
  for_seeds(90, [&](Random& random) {
    const i64 length = random.chance(0.5) ? random.pick<i64>({16, 17, 31, 32, 33, 64, 65, 128, 257})
                                          : random.between(16, 150);
    const i64 widest = (length - 2) / 4;
    GaussFitOptions options{
        .sigma = random.real(0.5, random.chance(0.5) ? 3.5 : static_cast<double>(widest) + 0.5),
        .rebin = random.pick<i64>({1, 1, 1, 2, 3, 65}),
        .keep = random.pick({KeepFits::hits, KeepFits::evaluated, KeepFits::all})};
    if (random.chance(0.6)) {
      options.integrations = random.pick({1.0, 1.0, 2.5});
      options.peak_thresh = random.pick({3.2, 3.2, 1.0, -0.3});
      options.chisq_thresh = random.pick({1.42, 0.8, 5.0, infinity});
      options.null_thresh = random.pick({2.1, 0.7, 0.0});
      options.prefilter = random.chance(0.3);
    }
    Dims shape = random.shape(static_cast<int>(random.between(0, 2)), 4);
    shape.push_back(length * options.rebin);
    shape.push_back(random.between(1, 1 + 100000 / length / length));
    const Array power = scattered(context, pulses(random, shape, options), random);
    EXPECT_TRUE(is_right(context, power, options)) << shape << ", sigma " << options.sigma;
  });
}

TEST_P(GaussFit, TakesEveryElementType) {
  const Context context = make_context();
  Random random(3);
  for (const DType dtype : dtypes_for(context)) {
    for (const i64 rebin : {1, 3}) {
      const GaussFitOptions options{.sigma = 2, .rebin = rebin, .keep = KeepFits::evaluated};
      const Array power = scattered(context, pulses(random, {2, 40 * rebin, 21}, options, dtype), random);
      EXPECT_TRUE(is_right(context, power, options)) << dtype << ", rebin " << rebin;
    }
  }
}

TEST_P(GaussFit, FindsAnInjectedPulseAtEveryLength) {
  const Context context = make_context();
  Random random(4);
  for (const auto& [length, sigma] :
       {std::pair(16, 1.2), {100, 6.0}, {513, 2.5}, {1000, 60.0}, {1024, 120.0}}) {
    const GaussFitOptions options{.sigma = sigma, .chisq_thresh = 3, .null_thresh = 1.2};
    const Array power = noise(random, {length, 5});
    const i64 offset = length / 3;
    add_pulse(power, 4, offset, 12, options);
    const Array narrow = converted(power, DType::float32);
    const GaussFitResult found = gaussfit(context, narrow, options);
    EXPECT_TRUE(agrees(found, narrow, options)) << length;
    const std::span<i64> offsets = found.hits["offset"].elements<i64>();
    EXPECT_EQ(std::count(offsets.begin(), offsets.end(), offset), 1) << length;
    EXPECT_EQ(found.best.value_or(PulseFit{}).bin, 4) << length;
    EXPECT_NEAR(found.best.value_or(PulseFit{}).offset, offset, sigma) << length;
  }
}

TEST_P(GaussFit, FitsEveryOffsetOfTheWidestCurves) {
  Random random(5);
  for (const auto& [length, sigma] : {std::pair(16, 3.49), {18, 4.49}, {1024, 255.49}}) {
    const GaussFitOptions options{.sigma = sigma, .keep = KeepFits::all};
    EXPECT_TRUE(is_right(make_context(), pulses(random, {length, 5}, options), options)) << length;
  }
}

TEST_P(GaussFit, KeepsTheFloorAndScoreBesideVeryStrongPulses) {
  Random random(6);
  const GaussFitOptions options{.sigma = 3, .chisq_thresh = infinity};
  const Array power = noise(random, {64, 5});
  for (i64 bin = 0; bin < 4; ++bin) at(power, bin, 30) = std::pow(1e4, bin + 1);
  add_pulse(power, 4, 30, 1e6, options);
  const Array narrow = converted(power, DType::float32);
  const GaussFitResult found = gaussfit(make_context(), narrow, options);
  EXPECT_TRUE(agrees(found, narrow, options));
  EXPECT_GT(found.hits.rows(), 5 * 5);
  EXPECT_EQ(
      gaussfit(make_context(), narrow.sliced(1, 0, 4), {.sigma = 3, .test = GaussFitTest::seti}).hits.rows(),
      0);
}

TEST_P(GaussFit, DoesNotDependOnTheUnitOfPower) {
  const Context context = make_context();
  Random random(7);
  for (const i64 rebin : {1, 4}) {
    const GaussFitOptions options{.sigma = 3, .rebin = rebin, .keep = KeepFits::evaluated};
    const Array power = pulses(random, {64 * rebin, 7}, options, DType::float64);
    for (const double unit : {1e-36, 1.5e37}) {
      EXPECT_TRUE(is_right(context, converted(power, DType::float32, unit), options)) << unit;
    }
    if (!takes(context, DType::float64)) continue;
    for (const double unit : {1e-310, 1e-60, 8e306}) {
      EXPECT_TRUE(is_right(context, converted(power, DType::float64, unit), options)) << unit;
    }
  }
}

TEST_P(GaussFit, CoaddsSubnormalBinsBesideBinsWhoseSumsOverflow) {
  Random random(15);
  for (const auto& [dtype, least, most] :
       {std::tuple(DType::float32, 1e-44, 1.5e37), {DType::float64, 1e-322, 8e306}}) {
    if (!takes(make_context(), dtype)) continue;
    for (const i64 rebin : {3, 70}) {
      const GaussFitOptions options{.sigma = 2, .rebin = rebin, .keep = KeepFits::all};
      const Array power = pulses(random, {20 * rebin, 10}, options, DType::float64);
      for (i64 i = 0; i < power.size(); ++i) power.data<f64>()[i] *= i % 2 == 0 ? least : most;
      EXPECT_TRUE(is_right(make_context(), converted(power, dtype), options)) << dtype << ", rebin " << rebin;
    }
  }
}

TEST_P(GaussFit, SkipsAndCountsBadBins) {
  Random random(8);
  for (const DType dtype : floats_for(make_context())) {
    for (const i64 rebin : {1, 2}) {
      const GaussFitOptions options{.sigma = 2, .rebin = rebin, .keep = KeepFits::all};
      const Array power = pulses(random, {40 * rebin, 12}, options, DType::float64);
      for (i64 time = 0; time < 40 * rebin; ++time) at(power, 1, time) = 0;
      at(power, 3, 0) = nan;
      at(power, 5, 39) = infinity;
      at(power, 7, 17) = -nan;
      at(power, 10, 5) = -0.0;
      const Array typed = converted(power, dtype);
      const GaussFitResult found = gaussfit(make_context(), typed, options);
      EXPECT_EQ(found.skipped_bins, 4);
      EXPECT_TRUE(agrees(found, typed, options));
    }
  }
}

TEST_P(GaussFit, TinyNegativePowersAreRefused) {
  Random random(16);
  for (const DType dtype : floats_for(make_context())) {
    for (const i64 rebin : {1, 2, 66}) {
      const Array power = noise(random, {2, 16 * rebin, 9});
      at(power, 2, 3) = nan;
      at(power, 16, 0) = -nan;
      at(power, 16, 16 * rebin - 1) = dtype == DType::float32 ? -1e-40 : -1e-300;
      for (const GaussFitTest test : {GaussFitTest::automatic, GaussFitTest::seti}) {
        EXPECT_TRUE(throws<ValueError>(
            [&] {
              gaussfit(make_context(), converted(power, dtype), {.sigma = 1, .rebin = rebin, .test = test});
            },
            {"negative powers", "bin 7", "decibels"}));
      }
    }
  }
}

TEST_P(GaussFit, RefusesOneNegativePowerInAnyBin) {
  Random random(17);
  const Array power = converted(noise(random, {64, 3000}), DType::int16, 100);
  power.data<i16>()[40 * 3000 + 2999] = -1;
  for (const i64 limit : {100'000, 100'000'000}) {
    EXPECT_TRUE(
        throws<ValueError>([&] { gaussfit(make_context({.memory_limit = limit}), power, {.sigma = 3}); },
                           {"negative powers", "bin 2999"}));
  }
}

TEST_P(GaussFit, NeverCountsAFitWithNoFloor) {
  const Array power = Array::zeros(DType::float32, {32, 1});
  power.data<f32>()[16] = 1;
  const GaussFitResult found = gaussfit(make_context(), power, {.sigma = 2, .chisq_thresh = infinity});
  EXPECT_EQ(found.hits.rows(), 0);
  EXPECT_FALSE(found.best);
  EXPECT_EQ(found.skipped_bins, 0);
}

TEST_P(GaussFit, ListsEveryHitHoweverManyAndTakesTheFirstOfATie) {
  Random random(9);
  const GaussFitOptions options{
      .sigma = 1, .peak_thresh = -infinity, .chisq_thresh = infinity, .null_thresh = 0};
  const Array one = pulses(random, {20, 1}, options);
  const View repeated = one.with_layout(DType::float32, {3, 20, 700}, {0, 4, 0});
  const GaussFitResult found = gaussfit(make_context(), repeated, options);
  EXPECT_EQ(found.hits.rows(), 3 * 700 * 18);
  EXPECT_TRUE(agrees(found, repeated, options));
  const PulseFit best = found.best.value_or(PulseFit{.bin = -1});
  EXPECT_EQ(best.batch, 0);
  EXPECT_EQ(best.bin, 0);
}

TEST_P(GaussFit, TakesTheFirstOfManyTiesThatAreNoHits) {
  Random random(18);
  const GaussFitOptions options{
      .sigma = 1, .chisq_thresh = infinity, .null_thresh = 1e30, .test = GaussFitTest::seti};
  const Array power = noise(random, {20, 1}, 30);
  add_pulse(power, 0, 9, 5, options);
  const Array one = converted(power, DType::float32);
  const View repeated = one.with_layout(DType::float32, {20, 20'000}, {4, 0});
  const GaussFitResult found = gaussfit(make_context(), repeated, options);
  EXPECT_EQ(found.hits.rows(), 0);
  EXPECT_EQ(found.best.value_or(PulseFit{.bin = -1}).bin, 0);
}

TEST_P(GaussFit, PrefersAHitToAHigherScoreThatIsNone) {
  const Array power = Array::zeros(DType::float64, {64, 2});
  std::fill_n(power.data<f64>(), power.size(), 1.0);
  GaussFitOptions options{.sigma = 3, .chisq_thresh = 10, .null_thresh = 0};
  add_pulse(power, 0, 20, 5, options);
  add_pulse(power, 1, 40, 3, options);
  for (i64 time = 0; time < 64; ++time) at(power, 1, time) *= time % 4 == 0 ? 3.5 : 0.2;
  const GaussFitResult found = gaussfit(make_context(), for_device(make_context(), power), options);
  EXPECT_EQ(found.best.value_or(PulseFit{.bin = -1}).bin, 0);
  options.peak_thresh = 6;
  const GaussFitResult without_hits = gaussfit(make_context(), for_device(make_context(), power), options);
  EXPECT_EQ(without_hits.hits.rows(), 0);
  EXPECT_EQ(without_hits.best.value_or(PulseFit{}).bin, 1);
}

TEST_P(GaussFit, GivesTheSameBitsForAnyBudgetThreadsAndMemoryLimit) {
  Random random(10);
  const GaussFitOptions options{.sigma = 3.51, .rebin = 2, .keep = KeepFits::evaluated};
  const Array power = make_context().to_device(pulses(random, {3, 128, 700}, options));
  const GaussFitResult found = gaussfit(make_context(), power, options);
  expect_same(gaussfit(make_choppy_context(), power, options), found);
  expect_same(gaussfit(make_context({.memory_limit = 4 * MiB}), power, options), found);
}

TEST_P(GaussFit, StreamsHostArraysWithinAnyMemoryLimit) {
  for_seeds(16, [&](Random& random) {
    const GaussFitOptions options{.sigma = 2,
                                  .rebin = random.pick<i64>({1, 1, 3, 70}),
                                  .chisq_thresh = random.chance(0.5) ? std::optional(infinity) : std::nullopt,
                                  .keep = random.pick({KeepFits::hits, KeepFits::evaluated, KeepFits::all})};
    Dims shape = random.shape(static_cast<int>(random.between(0, 2)), 4);
    shape.push_back(random.between(16, 40) * options.rebin);
    shape.push_back(random.between(60, 120));
    const Array values =
        pulses(random, shape, options, usable(make_context(), random.pick({DType::float32, DType::float64})));
    const Array zeros = Array::zeros(values.dtype(), values.indexed(values.rank() - 1, 0).shape());
    for (const i64 bin : {1, 59}) Context().copy(zeros, values.indexed(values.rank() - 1, bin));
    const Array power = scattered(Context(), values, random);

    // The greatest limits hold the input, but not its search as well.
    const i64 limit = 2500 + power.nbytes() * random.pick({10, 30, 80, 101}) / 100;
    std::vector<double> seen;
    const Context context = make_context({.memory_limit = limit, .progress = [&](double done) {
                                            seen.push_back(done);
                                            return true;
                                          }});
    expect_same(gaussfit(context, power, options), gaussfit(make_context(), power, options));
    EXPECT_LE(context.last_run().peak_device_bytes, limit);
    EXPECT_TRUE(std::is_sorted(seen.begin(), seen.end()));
    EXPECT_EQ(std::count(seen.begin(), seen.end(), 1.0), 1);
  });
}

TEST_P(GaussFit, StreamingCanBeCancelledAndNeverCutsABin) {
  if (!runs_kernels()) GTEST_SKIP() << "the CPU works in place";
  const Array power = Array::zeros(DType::float32, {6400, 40});
  const GaussFitOptions options{.sigma = 3, .rebin = 100};
  const Context context =
      make_context({.memory_limit = 200'000, .progress = [](double done) { return done < 0.5; }});
  EXPECT_TRUE(throws<Cancelled>([&] { gaussfit(context, power, options); }));
  EXPECT_TRUE(throws<OutOfMemory>([&] { gaussfit(make_context({.memory_limit = 20'000}), power, options); },
                                  {"25600", "memory_limit is 20000"}));
}

TEST_P(GaussFit, MergesChunksInAnyOrder) {
  const Context context = make_context();
  Random random(11);
  const GaussFitOptions options{.sigma = 2, .chisq_thresh = 3};
  const Array power = pulses(random, {2, 3, 40, 30}, options);
  context.copy(power.indexed(1, 0), power.indexed(1, 2));  // so that the best is tied across chunks
  context.copy(power.indexed(1, 0), power.indexed(1, 1));
  GaussFitPartial merged;
  for (const i64 batch : {1, 0, 2}) {
    for (const i64 bin : {15, 0}) {
      const View chunk = power.sliced(1, batch, batch + 1).sliced(3, bin, bin + 15);
      merged = gaussfit_merge(gaussfit_partial(context, chunk, {0, batch, 0, bin}, power.shape(), options),
                              merged);
    }
  }
  expect_same(gaussfit_finish(merged), gaussfit(context, power, options));
}

TEST_P(GaussFit, FindsNothingInNoBins) {
  for (const Dims& shape : {Dims{64, 0}, Dims{0, 64, 5}}) {
    const GaussFitResult found = gaussfit(make_context(), Array(DType::float32, shape), {.sigma = 3});
    EXPECT_EQ(found.hits.columns().size(), 9);
    EXPECT_EQ(found.hits.rows(), 0);
    EXPECT_FALSE(found.best);
  }
}

TEST_P(GaussFit, LargeBatchesOfMoreThanFourBillionPowers) {
  Random random(13);
  const GaussFitOptions options{.sigma = 3.51, .spectra_per_point = 1};
  const Array quiet = converted(noise(random, {64, 1024}), DType::float64, 0.1);
  for (double& value : quiet.elements<f64>()) value += 1;
  const Array power = noise(random, {64, 1});
  add_pulse(power, 0, 30, 8, options);
  Context().copy(power, quiet.sliced(1, 1023, 1024));
  const Array one = make_context().to_device(converted(quiet, DType::float32));
  const i64 batches = 65537;
  const GaussFitResult each = gaussfit(make_context(), one, options);
  const GaussFitResult all =
      gaussfit(make_context(), one.with_layout(DType::float32, {batches, 64, 1024}, {0, 4096, 4}), options);
  ASSERT_GT(each.hits.rows(), 0);
  ASSERT_EQ(all.hits.rows(), batches * each.hits.rows());
  const PulseFit last = rows_of(all.hits).back();
  EXPECT_EQ(last.batch, batches - 1);
  EXPECT_EQ(last.bin, 1023);
  EXPECT_EQ(last.score, rows_of(each.hits).back().score);
  EXPECT_EQ(all.best.value_or(last).batch, 0);
}

TEST_P(GaussFit, LargeStridesPassThirtyTwoBits) {
  const Context context = make_context();
  Random random(14);
  const GaussFitOptions options{.sigma = 3, .keep = KeepFits::evaluated};
  const Array power = pulses(random, {64, 30}, options, DType::uint8);
  const i64 bins = 66 * MiB;
  const Array wide = context.empty(DType::uint8, {64, bins});
  const View last_bins = wide.sliced(1, bins - 30, bins);
  context.copy(power, last_bins);
  expect_same(gaussfit(context, last_bins, options), gaussfit(context, power, options));
}

TEST(GaussFitErrors, NameTheArgumentAndSayWhatWouldWork) {
  const auto refuses = [](const Dims& shape, const GaussFitOptions& options,
                          std::initializer_list<std::string_view> words) {
    return throws<ValueError>([&] { gaussfit(Context(), Array::zeros(DType::uint8, shape), options); },
                              words);
  };
  EXPECT_TRUE(refuses({64}, {.sigma = 3}, {"power", "time, bin"}));
  EXPECT_TRUE(refuses({15, 2}, {.sigma = 1}, {"15 spectra", "16"}));
  EXPECT_TRUE(refuses({64, 2}, {.sigma = 3, .rebin = 0}, {"rebin", "0"}));
  EXPECT_TRUE(refuses({100, 2}, {.sigma = 3, .rebin = 3}, {"rebin 3", "100", "1, 2, 4, 5"}));
  EXPECT_TRUE(refuses({64, 2}, {.sigma = 1, .rebin = 8}, {"8 points", "1, 2, 4"}));
  EXPECT_TRUE(refuses({4096, 2}, {.sigma = 3}, {"1024", "4, 8, 16"}));
  EXPECT_TRUE(refuses({1031, 2}, {.sigma = 3}, {"rebin 2", "first 1030"}));
  for (const double sigma : {0.49, 15.5, -3.0, nan, infinity}) {
    EXPECT_TRUE(refuses({64, 2}, {.sigma = sigma}, {"sigma", "0.5", "15.5"}));
  }
  EXPECT_TRUE(refuses({64, 2}, {.sigma = 3, .integrations = 0}, {"integrations", "0"}));
  EXPECT_TRUE(refuses({64, 2}, {.sigma = 3, .peak_thresh = nan}, {"peak_thresh"}));
  EXPECT_TRUE(refuses({64, 2}, {.sigma = 3, .chisq_thresh = -1}, {"chisq_thresh", "-1"}));
  EXPECT_TRUE(refuses({64, 2}, {.sigma = 3, .spectra_per_point = 0}, {"spectra_per_point", "0"}));
  EXPECT_TRUE(refuses({64, 2}, {.sigma = 3, .prefilter = true, .spectra_per_point = 2},
                      {"spectra_per_point", "seti"}));
  EXPECT_TRUE(refuses({64, 2}, {.sigma = 3, .null_thresh = 2, .test = GaussFitTest::automatic},
                      {"null_thresh", "auto"}));
  EXPECT_TRUE(throws<ValueError>([] { gaussfit_test_named("some"); }, {"test", "some"}));
  EXPECT_TRUE(throws<ValueError>([] { keep_fits_named("some"); }, {"keep", "some"}));
  EXPECT_TRUE(throws<ValueError>(
      [] { gaussfit_partial(Context(), Array::zeros(DType::uint8, {32, 2}), {0, 0}, {64, 2}, {.sigma = 2}); },
      {"time axis"}));
}

}  // namespace
}  // namespace voxpace::test
