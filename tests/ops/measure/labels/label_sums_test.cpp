#include "voxpace/label_sums.hpp"

#include <algorithm>
#include <numeric>

#include "ops/measure/labels/reference.hpp"
#include "ops/measure/labels/support.hpp"
#include "support/devices.hpp"
#include "voxpace/io/image.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(LabelSum);

/// The same values with the first axis fastest in memory.
Array interleaved(const View& planar) {
  const Array stored = Context().to_host(planar.transposed({1, 2, 0}));
  return stored.sharing(stored.transposed({2, 0, 1}));
}

TEST_P(LabelSum, AgreesWithPlainLoops) {
  const Context context = make_context();
  for_seeds(runs_kernels() ? 40 : 150, [&](Random& random) {
    const auto [label_type, value_type] = random_types(random, context);
    const auto leading = random.pick<Dims>({{}, {3}, {9}, {33}, {5, 7}, {2, 1, 35}});
    const Dims shape = random.shape(static_cast<int>(random.between(0, 4)), 100000 / element_count(leading));
    const Array labels = random_labels(random, label_type, shape, 60);
    const Array values = random_values(random, value_type, leading, shape);
    LabelSumsOptions options;
    if (value_type == DType::float32 && random.chance(0.5)) options.nan = NanPolicy::omit;
    if (random.chance(0.3)) options.ids = random_ids(random, labels);
    if (!shape.empty() && random.chance(0.4))
      options.border = random.between(0, (std::ranges::min(shape) - 1) / 2);
    const LabelSums found =
        label_sums(context, scattered(context, values, random), scattered(context, labels, random), options);
    EXPECT_TRUE(are_sums_of(found, values, labels, options));
  });
}

TEST_P(LabelSum, HasTheSameBitsForEveryBudgetAndThreadCount) {
  Random random(1);
  // With a group of planes for each 32, these are enough for tiles of several steps.
  for (const Dims& shape : {Dims{1030, 130}, Dims{270000}}) {
    const Array labels = random_labels(random, DType::int32, shape, 500);
    Dims all{33};
    for (const i64 extent : shape) all.push_back(extent);
    const Array values = random.array(DType::float32, all);
    const LabelSums found = label_sums(make_context(), values, labels);
    EXPECT_TRUE(same_bits(label_sums(make_choppy_context(), values, labels).sums, found.sums));
    const LabelSums last{found.ids, Context().to_host(found.sums.indexed(1, 32))};
    EXPECT_TRUE(are_sums_of(last, values.indexed(0, 32), labels));
  }
}

TEST_P(LabelSum, TinyPlanesInEitherOrder) {
  Random random(3);
  const Array labels = random_labels(random, DType::int32, {3, 37}, 9);
  const Array values = random.array(DType::float32, {34, 3, 37});
  for (const Array& layout : {values, interleaved(values)})
    EXPECT_TRUE(are_sums_of(label_sums(make_context(), layout, labels), values, labels));
}

TEST_P(LabelSum, TakesHundredsOfPlanesInLittleMemory) {
  Random random(4);
  std::vector<i32> ids(300);
  std::iota(ids.begin(), ids.end(), -5);
  const Array labels = array_of(ids, {20, 15});
  const Array values = random.array(DType::float32, {600, 20, 15});
  const Context context = make_context({.memory_limit = 6 * MiB});
  for (const Array& layout : {values, interleaved(values)})
    EXPECT_TRUE(are_sums_of(label_sums(context, layout, labels), values, labels));
}

TEST_P(LabelSum, ReusesPreparedLabelsAndWritesIntoAView) {
  Random random(5);
  const Context context = make_context();
  const Array labels = random_labels(random, DType::int64, {40, 50}, 30);
  const Labels prepared(context, labels);
  const Array values = random.array(DType::float32, {9, 40, 50});
  const LabelSums found = label_sums(context, values, prepared);
  EXPECT_TRUE(are_sums_of(found, values, labels));
  EXPECT_EQ(found.sums.memory(), Memory::host);

  const Array out = scattered(context, Array::zeros(DType::float64, found.sums.shape()), random);
  label_sums(context, values, prepared, out, {});
  EXPECT_TRUE(same_bits(out, found.sums));
  EXPECT_TRUE(
      throws<ValueError>([&] { label_sums(context, values, prepared, out.sliced(1, 0, 8), {}); }, {"out"}));
}

TEST_P(LabelSum, AreRoundedOnceToTheTypeAskedFor) {
  Random random(9);
  const Context context = make_context();
  const Array labels = random_labels(random, DType::int32, {40, 50}, 30);
  const Array values = random.array(DType::float32, {9, 40, 50});
  const Array exact = label_sums(context, values, labels).sums;
  const Array rounded = converted(DType::float32, values_of<f64>(exact), exact.shape());
  EXPECT_TRUE(same_bits(label_sums(context, values, labels, {.dtype = DType::float32}).sums, rounded));
  const Array out = scattered(context, Array::zeros(DType::float32, exact.shape()), random);
  label_sums(context, values.transposed({1, 2, 0}), labels, out, {.channel_axis = -1});
  EXPECT_TRUE(same_bits(out, rounded));

  const Array halves = array_of<u64>({u64{1} << 63, u64{1} << 63});
  EXPECT_TRUE(same_bits(label_sums(context, halves, array_of<u16>({3, 3}), {.dtype = DType::float32}).sums,
                        array_of<f32>({0x1p64F})));
  EXPECT_TRUE(throws<TypeError>([&] { label_sums(context, values, labels, {.dtype = DType::int64}); },
                                {"dtype", "int64"}));
}

TEST_P(LabelSum, CoversAllOfFloat32) {
  using Limits = std::numeric_limits<f32>;
  constexpr f32 most = Limits::max();
  constexpr f32 infinity = Limits::infinity();
  const Array labels = array_of<i32>({0, 0, 0, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 5, 6, 6, 0});
  const Array values =
      array_of<f32>({most, most, most, most, most, -most, Limits::denorm_min(), 1e-40F, 1e30F, 1e20F,
                     infinity, -infinity, most, most, -infinity, 1e-30F, -3e-37F, 1e34F});
  for (const i64 planes : {1, 8}) {
    const View repeated = values.with_layout(DType::float32, {planes, values.size()}, {0, 4});
    const LabelSums found = label_sums(make_context(), repeated, labels);
    EXPECT_TRUE(are_sums_of(found, repeated, labels));
    EXPECT_TRUE(same_bits(label_sums(make_context(), repeated, labels, {.dtype = DType::float32}).sums,
                          converted(DType::float32, values_of<f64>(found.sums), found.sums.shape())));
  }
}

TEST_P(LabelSum, CoversAllOfFloat64) {
  VOXPACE_NEEDS_FLOAT64(make_context());
  constexpr f64 most = std::numeric_limits<f64>::max();
  const Array labels = array_of<i64>({0, 0, 1, 1, 2, 2, 3, 3, 4, 5, 6});
  const Array values =
      array_of<f64>({5e-324, 1e-323, 1e300, -3e300, 1e-200, 2e-200, 1, 2, 1e308, most, -most});
  for (const i64 planes : {1, 8}) {
    const View repeated = values.with_layout(DType::float64, {planes, values.size()}, {0, 8});
    EXPECT_TRUE(are_sums_of(label_sums(make_context(), repeated, labels), repeated, labels));
  }
}

TEST_P(LabelSum, LargeLabelMayAddUpToNearlyTheLargestFloat64) {
  constexpr i64 pixels = i64{1} << 29;
  const Context context = make_context();
  VOXPACE_NEEDS_FLOAT64(context);
  const Array label = context.to_device(array_of<u8>({1}));
  const auto sum_of = [&](f64 each) {
    const Array value = context.to_device(array_of<f64>({each}));
    return values_of<f64>(label_sums(context, value.with_layout(DType::float64, {pixels}, {0}),
                                     label.with_layout(DType::uint8, {pixels}, {0}))
                              .sums)[0];
  };
  EXPECT_EQ(sum_of(0x1.fffffep994), 0x1.fffffep1023);
  EXPECT_EQ(sum_of(0x1.8p1002), std::numeric_limits<f64>::infinity());
}

TEST_P(LabelSum, OfIntegersIsExactOrAnError) {
  constexpr i64 most = std::numeric_limits<i64>::max();
  const Array labels = array_of<i32>({4, 4, 4, 7, 7, 9, 9});
  const Array values = array_of<i64>({most, most, -most, -most, -1, most, 1});
  for (const i64 planes : {1, 8}) {
    const View repeated = values.with_layout(DType::int64, {planes, 7}, {0, 8});
    const Array fitting = label_sums(make_context(), repeated, labels, {.ids = {{4, 7}}}).sums;
    EXPECT_TRUE(same_bits(fitting.indexed(1, planes - 1), array_of<i64>({most, -most - 1})));
    EXPECT_TRUE(
        throws<ValueError>([&] { label_sums(make_context(), repeated, labels); }, {"label 9", "int64"}));
  }
}

TEST_P(LabelSum, TakesAnyNonZeroByteAsTrue) {
  Random random(6);
  const auto [labels, plain_labels] = random_booleans(random, {30, 70});
  for (const i64 planes : {1, 20}) {
    const auto [values, plain_values] = random_booleans(random, {planes, 30, 70});
    EXPECT_TRUE(are_sums_of(label_sums(make_context(), values, labels), plain_values, plain_labels));
    EXPECT_TRUE(are_sums_of(label_sums(Context(), interleaved(values), labels), plain_values, plain_labels));
  }
}

TEST_P(LabelSum, OfNothingIsEmptyOrZero) {
  const Context context = make_context();
  const Array none(DType::int32, {0, 4});
  EXPECT_EQ(label_sums(context, Array(DType::float32, {3, 0, 4}), none).sums.shape(), (Dims{0, 3}));
  EXPECT_TRUE(same_bits(label_sums(context, none, none, {.ids = {{5}}}).sums, array_of<i64>({0})));
  EXPECT_EQ(label_sums(context, none, array_of<i32>({1, 1, 2, 2})).sums.shape(), (Dims{2, 0}));
}

TEST_P(LabelSum, RefusesBadArguments) {
  const Array labels = Array::zeros(DType::int32, {4, 5});
  const auto refuses = [&](const Dims& shape, i64 border, std::initializer_list<std::string_view> words) {
    return throws<ValueError>(
        [&] { label_sums(make_context(), Array(DType::float32, shape), labels, {.border = border}); }, words);
  };
  EXPECT_TRUE(refuses({4, 5, 3}, 0, {"(4, 5, 3)", "(4, 5)"}));
  EXPECT_TRUE(refuses({5}, 0, {"values", "labels"}));
  EXPECT_TRUE(refuses({4, 5}, 2, {"border 2", "(4, 5)"}));
  EXPECT_TRUE(refuses({4, 5}, -1, {"border", "-1"}));
}

TEST_P(LabelSum, OfRubberWhalesCostVolumeIsExact) {
  VOXPACE_DATA_FILE(folder, "flow/RubberWhale");
  const Array a = io::read_image(folder / "frame10.png").data;
  const Array b = io::read_image(folder / "frame11.png").data;
  constexpr i64 radius = 7;
  constexpr i64 side = 2 * radius + 1;
  const i64 height = a.shape()[0];
  const i64 width = a.shape()[1];
  const Array costs(DType::int16, {side, side, height, width});
  i16* next = costs.data<i16>();
  for (i64 shift = 0; shift < side * side; ++shift) {
    for (i64 y = 0; y < height; ++y) {
      const u8* const here = a.data<u8>() + 3 * y * width;
      const u8* const line =
          b.data<u8>() + 3 * std::clamp<i64>(y + shift / side - radius, 0, height - 1) * width;
      for (i64 x = 0; x < width; ++x) {
        const u8* const there = line + 3 * std::clamp<i64>(x + shift % side - radius, 0, width - 1);
        *next++ = static_cast<i16>(std::abs(here[3 * x] - there[0]) + std::abs(here[3 * x + 1] - there[1]) +
                                   std::abs(here[3 * x + 2] - there[2]));
      }
    }
  }

  const Array sums = label_sums(make_context(), costs, io::read_image(folder / "slic10.png").data).sums;
  i64 all = 0;
  i64 minima = 0;
  i64 unmoved = 0;
  for (i64 row = 0; row < sums.shape()[0]; ++row) {
    const auto window = sums.indexed(0, row).elements<i64>();
    all = std::accumulate(window.begin(), window.end(), all);
    minima += std::ranges::min(window);
    unmoved += window[window.size() / 2];
  }
  EXPECT_EQ(all, 2207433909);
  EXPECT_EQ(minima, 1361622);
  EXPECT_EQ(unmoved, 3946611);
}

}  // namespace
}  // namespace voxpace::test
