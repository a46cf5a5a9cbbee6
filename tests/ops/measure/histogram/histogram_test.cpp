#include "voxpace/histogram.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>

#include "ops/measure/histogram/methods.hpp"
#include "support/arrays.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(Histograms);

/// Holds every value of every element type.
using Exact = long double;
constexpr f32 not_a_number = std::numeric_limits<f32>::quiet_NaN();
constexpr f32 infinity = std::numeric_limits<f32>::infinity();
constexpr std::array all_methods{ThresholdMethod::otsu, ThresholdMethod::li, ThresholdMethod::triangle};

struct Input {
  View values;
  std::optional<View> mask;

  /// Those that count, ascending.
  std::vector<Exact> sorted() const {
    const std::vector<Exact> all = values_of<Exact>(values);
    const std::vector<int> selected = mask ? values_of<int>(*mask) : std::vector<int>(all.size(), 1);
    std::vector<Exact> kept;
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (selected[i] == 0 || std::isnan(all[i])) continue;
      kept.push_back(values.dtype() == DType::boolean && all[i] != 0 ? 1 : all[i]);
    }
    std::ranges::sort(kept);
    return kept;
  }
};

/// Noise, a few small values, or one value nearly throughout. Floats may have NaN.
Array some_values(Random& random, DType dtype, const Dims& shape) {
  const Array values = random.array(dtype, shape);
  const i64 kind = random.between(0, 2);
  visit_dtype(dtype, [&]<class T>(T) {
    for (T& value : std::span(values.data<T>(), values.size())) {
      if (kind == 1) value = static_cast<T>(random.between(0, 64));
      if (kind == 2 && random.chance(0.99)) value = 1;
      if (is_float(dtype) && random.chance(0.01)) value = std::numeric_limits<T>::quiet_NaN();
    }
  });
  return values;
}

/// Runs a property on random inputs. A CPU compiles kernels slowly, so as an OpenCL device it gets few types.
void for_inputs(const Context& context, FunctionRef<void(Random&, const Input&)> property) {
  const bool tries_all = context.device().id == "cpu" || context.device().is_gpu;
  for_seeds(tries_all ? 100 : 12, [&](Random& random) {
    const DType dtype = tries_all ? all_dtypes.at(random.between(0, 10))
                                  : random.pick({DType::float32, DType::int16, DType::float64});
    const Dims shape = random.shape(static_cast<int>(random.between(0, 3)), 20000);
    const auto placed = [&](const View& array) {
      return random.chance(0.5) ? scattered(context, array, random) : context.to_device(array);
    };
    Input input{placed(some_values(random, dtype, shape))};
    if (tries_all ? random.chance(0.4) : dtype == DType::float32)
      input.mask = placed(random.array(DType::boolean, shape));
    property(random, input);
  });
}

void expect_counts(const Context& context, const Input& input, HistogramOptions options) {
  options.mask = input.mask;
  const Histogram found = histogram(context, input.values, options);
  const std::vector<f64> edges = values_of<f64>(found.edges);
  const std::vector<Exact> samples = input.sorted();
  std::vector<i64> expected(edges.size() - 1);
  for (const Exact exact : samples) {
    const auto sample = static_cast<f64>(exact);
    if (sample >= edges.front() && sample <= edges.back())
      ++expected[std::upper_bound(edges.begin(), edges.end() - 1, sample) - edges.begin() - 1];
  }
  EXPECT_TRUE(values_of<i64>(found.counts) == expected)
      << input.values.dtype() << ", " << expected.size() << " bins";
  if (options.edges || options.range || samples.empty() || samples.front() == samples.back()) return;
  EXPECT_EQ(edges.front(), static_cast<f64>(samples.front()));
  EXPECT_EQ(edges.back(), static_cast<f64>(samples.back()));
}

void expect_quantiles(const Context& context, const Input& input, const std::vector<double>& q) {
  const std::vector<Exact> samples = input.sorted();
  const std::vector<f64> found =
      values_of<f64>(quantiles(context, input.values, q, {.mask = input.mask, .nan = NanPolicy::omit}));
  for (std::size_t i = 0; i < q.size() && !samples.empty(); ++i) {
    const f64 position = static_cast<f64>(samples.size() - 1) * q[i];
    const Exact low = samples[static_cast<std::size_t>(position)];
    const Exact high = samples[static_cast<std::size_t>(std::ceil(position))];
    const Exact rounding = low == high ? 0 : 0x1p-51 * std::max(std::abs(low), std::abs(high));
    EXPECT_LE(std::abs(found[i] - static_cast<f64>(low + (high - low) * (position - std::floor(position)))),
              rounding)
        << input.values.dtype() << " at " << q[i];
  }
  if (samples.empty()) {
    EXPECT_TRUE(std::ranges::all_of(found, [](f64 value) { return std::isnan(value); }));
  }
}

std::vector<double> even_levels(int count) {
  std::vector<double> q(count);
  for (int i = 0; i < count; ++i) q[i] = i / (count - 1.0);
  return q;
}

f64 threshold_of(const Context& context, const View& values, ThresholdMethod method) {
  return to_double(threshold(context, values, {.method = method}));
}

TEST_P(Histograms, TinyArraysTakeEveryPath) {
  const Context context = make_context();
  Random random(1);
  const Input input{random.array(DType::float32, {4200}), random.array(DType::boolean, {4200})};
  expect_counts(context, input, {});
  expect_counts(context, input, {.bins = 9000});
  expect_counts(context, input, {.edges = array_of<f32>({-0.9F, 0, 0.01F, 0.02F, 0.5F})});
  expect_quantiles(context, input, {0.3, 0.9});
}

TEST_P(Histograms, TinyIntegersAreCountedByLowBitsInBandsOrThroughTheCache) {
  const Context context = make_context();
  Random random(2);
  for (const i64 span : {4000, 20000, 300000}) {
    std::vector<i32> samples(4200);
    for (i32& sample : samples) sample = static_cast<i32>(random.between(-1000, span - 1000));
    EXPECT_EQ(threshold(context, array_of(samples)), threshold(Context(), array_of(samples))) << span;
  }
}

TEST_P(Histograms, IntegersAreCountedRightOnBothSidesOfEachLimitToTheirRange) {
  const Context context = make_context();
  Random random(5);
  for (const i64 span : {4095, 4096, 8191, 8192, 9215, 16384, 65535}) {
    // The samples rise, so that each tile has a narrow range even if the whole has not.
    const i64 least = random.between(-32768, 32767 - span);
    std::vector<i16> samples(70000);
    for (i64 i = 0; i < std::ssize(samples); ++i)
      samples[i] = static_cast<i16>(least + (i < 40000 ? i % 300 : span - (i * i) % 1000));
    samples.back() = static_cast<i16>(least + span);
    expect_counts(context, {array_of(samples), std::nullopt}, {.bins = 1000});
    for (const ThresholdMethod method : all_methods)
      EXPECT_EQ(threshold_of(context, array_of(samples), method),
                threshold_of(Context(), array_of(samples), method))
          << span;
  }
}

TEST_P(Histograms, CountsLieBetweenTheEdges) {
  const Context context = make_context();
  for_inputs(context, [&](Random& random, const Input& input) {
    const std::vector<Exact> samples = input.sorted();
    // A lone large number has no room for bins around it.
    if (samples.empty() || samples.front() != samples.back())
      expect_counts(context, input, {.bins = random.pick({1, 7, 64, 256, 5000})});
    expect_counts(context, input,
                  {.bins = random.pick({3, 256}), .range = {{random.pick({-300.0, -0.5, 1.0}), 65}}});
    expect_counts(context, input, {.edges = array_of<f64>({-infinity, -0.5, 0, 0.1, 1, 1, 2, 1e3, 1e12})});
  });
}

TEST_P(Histograms, SamplesAtEachEdgeAndBesideItFallOnTheRightSide) {
  const Context context = make_context();
  for (const auto& [low, high] : {std::pair(0.1, 0.7), {-3e38, 3e38}, {1000, 1000.05}, {-1e-40, 1e-40}}) {
    const HistogramOptions options{.bins = 255, .range = {{low, high}}};
    std::vector<f32> samples;
    for (const f32 edge : values_of<f32>(histogram(Context(), array_of<f32>({}), options).edges))
      samples.insert(samples.end(), {std::nextafter(edge, -infinity), edge, std::nextafter(edge, infinity)});
    expect_counts(context, {array_of(samples), array_of(std::vector<u8>(samples.size(), 1))}, options);
  }
}

TEST_P(Histograms, QuantilesAreThoseOfTheSortedSamples) {
  const Context context = make_context();
  for_inputs(context, [&](Random& random, const Input& input) {
    expect_quantiles(context, input, {random.real(), random.pick({0.0, 0.5, 1.0})});
    if (input.mask) expect_quantiles(context, input, even_levels(random.pick({5, 101})));
  });
}

/// Enough samples that a GPU copies out those near a quantile.
i64 samples_to_collect(const Context& context) { return context.device().compute_units * 33000; }

TEST_P(Histograms, TinyTailsAreCollected) {
  const Context context = make_context();
  Random random(6);
  const Dims shape{samples_to_collect(context)};
  const Input input{random.array(DType::float32, shape), random.array(DType::boolean, shape)};
  expect_quantiles(context, input, {0.4, 0.55});
}

TEST_P(Histograms, QuantilesOfManySamplesAreThoseOfTheCpu) {
  const Context context = make_context();
  Random random(7);
  for (const DType dtype : {DType::float32, DType::float64, DType::int32}) {
    const Array values = random.array(dtype, {samples_to_collect(context)});
    // In sorted samples, some tiles are collected whole.
    if (dtype == DType::float32) std::ranges::sort(values.elements<f32>());
    for (const std::vector<double>& q :
         {std::vector{0.0, 1.0}, {0.45}, {0.01, 0.4, 0.6, 0.998}, even_levels(9)})
      EXPECT_EQ(values_of<f64>(quantiles(context, values, q)),
                values_of<f64>(quantiles(Context(), values, q)))
          << dtype;
  }
}

TEST_P(Histograms, ThresholdsAreThoseOfTheCpu) {
  const Context context = make_context();
  for_inputs(context, [&](Random& random, const Input& input) {
    const ThresholdOptions options{.method = all_methods.at(random.between(0, 2)), .mask = input.mask};
    const std::vector<Exact> samples = input.sorted();
    const Number found = threshold(context, input.values, options);
    ASSERT_EQ(std::isnan(to_double(found)), samples.empty());
    if (samples.empty()) return;
    EXPECT_EQ(found, threshold(Context({.device = "cpu"}), input.values, options));
    const Exact level = std::visit([](auto value) -> Exact { return value; }, found);
    EXPECT_TRUE(level >= samples.front() && level <= samples.back());
  });
}

TEST_P(Histograms, OtsuMaximisesTheVarianceBetweenTheClasses) {
  Random random(3);
  std::vector<i16> samples(3000);
  for (i16& sample : samples)
    sample = static_cast<i16>(random.between(-40, 0) + (random.chance(0.3) ? random.between(0, 90) : 0));
  std::map<f64, i64> variances;
  for (i64 level = std::ranges::max(samples) - 1; level >= std::ranges::min(samples); --level) {
    std::array<f64, 2> count{};
    std::array<f64, 2> sum{};
    for (const i16 sample : samples) {
      count.at(sample > level ? 1 : 0) += 1;
      sum.at(sample > level ? 1 : 0) += sample;
    }
    variances[count[0] * count[1] * std::pow(sum[0] / count[0] - sum[1] / count[1], 2)] = level;
  }
  EXPECT_EQ(threshold(make_context(), array_of(samples)), Number(variances.rbegin()->second));
}

TEST_P(Histograms, ThresholdsOfFewValues) {
  const Context context = make_context();
  EXPECT_EQ(threshold(context, array_of<u8>({100, 100, 101, 200, 201, 201})), Number(101));
  for (const ThresholdMethod method : all_methods)
    EXPECT_EQ(threshold_of(context, array_of<u8>({7, 7, 7}), method), 7);
}

TEST_P(Histograms, StreamThroughADeviceTooSmallForTheirCounts) {
  if (!runs_kernels()) GTEST_SKIP() << "the CPU has no limit";
  Random random(4);
  const Array samples = random.array(DType::float32, {100000});
  const ThresholdOptions options{.method = ThresholdMethod::li,
                                 .mask = random.array(DType::boolean, {100000})};
  EXPECT_EQ(threshold(make_context({.memory_limit = 100 * KiB}), samples, options),
            threshold(Context(), samples, options));
}

/// The variance after every bin. Each class is summed from its own end, and its count is a Weight.
template <class Weight, class Real>
std::vector<Real> otsu_variances(const std::vector<i64>& counts, f64 first) {
  const auto running = [&](const std::vector<std::size_t>& bins) {
    std::vector<std::pair<Weight, Real>> classes(counts.size());
    Weight weight = 0;
    Real sum = 0;
    for (const std::size_t bin : bins) {
      weight += static_cast<Weight>(counts[bin]);
      sum += static_cast<Weight>(counts[bin]) * static_cast<Real>(first + static_cast<f64>(bin));
      classes[bin] = {weight, sum / weight};
    }
    return classes;
  };
  std::vector<std::size_t> bins(counts.size());
  std::iota(bins.begin(), bins.end(), 0);
  const auto below = running(bins);
  std::ranges::reverse(bins);
  const auto above = running(bins);
  std::vector<Real> variances(counts.size() - 1);
  for (std::size_t bin = 0; bin < variances.size(); ++bin) {
    const Real gap = below[bin].second - above[bin + 1].second;
    variances[bin] = below[bin].first * above[bin + 1].first * (gap * gap);
  }
  return variances;
}

TEST(Thresholds, OtsuSkipsNoBinThatCouldWin) {
  int rounded_wins = 0;
  int exact_wins = 0;
  for_seeds(200, [&](Random& random) {
    std::vector<i64> counts(random.between(2, 6000));
    const i64 height = random.pick({3, 3000, 3000000});
    for (i64 hill = random.between(1, 4); hill > 0; --hill) {
      const i64 start = random.between(0, std::ssize(counts) - 1);
      for (i64 bin = random.between(start, std::ssize(counts) - 1); bin >= start; --bin)
        counts[bin] += random.between(0, height);
    }
    ++counts.front();
    ++counts.back();
    const f64 first = random.pick({0.0, -1000.0, -1e5, 1e9});
    const std::vector<f64> rounded = otsu_variances<f32, f64>(counts, first);
    const std::vector<Exact> exact = otsu_variances<Exact, Exact>(counts, 0);
    const i64 rounded_bin = std::ranges::max_element(rounded) - rounded.begin();
    const i64 found =
        histogram_detail::otsu_bin(histogram_detail::Counts(array_of(counts)), {.first = first});
    if (exact[rounded_bin] >= 0.999 * std::ranges::max(exact)) {
      EXPECT_EQ(found, rounded_bin);
      ++rounded_wins;
    } else {
      EXPECT_GE(exact[found], (1 - 1e-12) * std::ranges::max(exact));
      ++exact_wins;
    }
  });
  EXPECT_GT(std::min(rounded_wins, exact_wins), 10);
}

TEST(Thresholds, SeparateTwoGroupsAtAnyScale) {
  const auto expect_split = [&]<class T>(const std::vector<T>& samples) {
    for (const ThresholdMethod method : {ThresholdMethod::otsu, ThresholdMethod::li}) {
      const Number level = threshold(Context(), array_of(samples), {.method = method});
      EXPECT_EQ(values_of<int>(compare(Context(), array_of(samples), Comparison::greater, level)),
                (std::vector{0, 0, 1, 1}))
          << dtype_of<T> << " up to " << samples.back() << " gave " << to_double(level);
    }
  };
  const f32 after_one = std::nextafter(1.0F, 2.0F);
  expect_split(std::vector<f32>{1, 1, after_one, after_one});
  expect_split(std::vector<f32>{-3e38F, -2.9e38F, 2.9e38F, 3e38F});
  expect_split(std::vector<f32>{1e-43F, 2e-43F, 9e-43F, 1e-42F});
  expect_split(std::vector<f32>{-infinity, 1, 2, infinity});
  expect_split(std::vector<f64>{-1.7e308, -1.699e308, 1.6e308, 1.7e308});
  expect_split(std::vector<f64>{1e-320, 2e-320, 9e-320, 1e-319});
  expect_split(std::vector<u64>{~u64{0} - 10, ~u64{0} - 9, ~u64{0} - 1, ~u64{0}});
  expect_split(std::vector<i64>{std::numeric_limits<i64>::min(), -(i64{7} << 60), i64{7} << 60,
                                std::numeric_limits<i64>::max()});
}

TEST(Quantiles, TakeNanAndInfinitiesAsDocumented) {
  const Array samples = array_of<f32>({-infinity, 1, -not_a_number, 3, infinity});
  EXPECT_TRUE(std::isnan(values_of<f64>(quantiles(Context(), samples, {0.5}))[0]));
  EXPECT_EQ(values_of<f64>(quantiles(Context(), samples, {0, 0.1, 0.5, 0.9, 1}, {.nan = NanPolicy::omit})),
            (std::vector<f64>{-infinity, -infinity, 2, infinity, infinity}));
  EXPECT_EQ(values_of<f64>(quantiles(Context(), array_of<i8>({-128, 127}), {0.5})), std::vector{-0.5});
}

TEST(HistogramOptions, AreChecked) {
  const Array samples = array_of<f32>({1, 2, infinity});
  const auto refuses = [&](const HistogramOptions& options, std::string_view word) {
    return throws<ValueError>([&] { histogram(Context(), samples, options); }, {word});
  };
  EXPECT_TRUE(refuses({}, "give a range"));
  EXPECT_TRUE(refuses({.bins = 0}, "bins"));
  EXPECT_TRUE(refuses({.bins = max_bins + 1}, "bins"));
  EXPECT_TRUE(refuses({.range = {{2, 1}}}, "range"));
  EXPECT_TRUE(refuses({.range = {{1.0, 1.000001}}}, "too narrow"));
  EXPECT_TRUE(refuses({.edges = array_of<f32>({1, not_a_number})}, "ascend"));
  EXPECT_TRUE(refuses({.mask = array_of<u8>({1, 1})}, "mask"));
  EXPECT_TRUE(throws<ValueError>([&] { quantiles(Context(), samples, {1.5}); }, {"q", "1.5"}));
  EXPECT_TRUE(throws<ValueError>([&] { threshold_method_named("yen"); }, {"method", "yen"}));
}

TEST_P(Histograms, LargeCountsPassThirtyTwoBits) {
  const Context context = make_context();
  const Array row = array_of(std::vector<u8>(1 * MiB, 9));
  const i64 rows = 4097;
  const View samples = context.to_device(row).with_layout(DType::uint8, {rows, row.size()}, {0, 1});
  EXPECT_EQ(values_of<i64>(histogram(context, samples, {.bins = 1}).counts), std::vector{rows * row.size()});
  release_cached_memory();
}

}  // namespace
}  // namespace voxpace::test
