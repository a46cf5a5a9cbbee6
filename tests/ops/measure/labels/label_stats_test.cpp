#include "voxpace/label_stats.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "ops/measure/labels/reference.hpp"
#include "ops/measure/labels/statistics/quantiles.hpp"
#include "ops/measure/labels/statistics/surface.hpp"
#include "ops/measure/labels/support.hpp"
#include "support/devices.hpp"
#include "voxpace/label_sums.hpp"

namespace voxpace::test {
namespace {

using enum Statistic;

VOXPACE_DEVICE_SUITE(LabelStats);

const std::vector everything{volume, centroid, bbox,   sum,    mean,   variance,
                             min,    max,      median, argmin, argmax, center_of_mass};

template <class T>
testing::AssertionResult has(const Table& table, std::string_view name, const std::vector<T>& values) {
  return same_bits(table[name].reshaped({table[name].size()}), array_of(values));
}

std::vector<std::string> names_in(const Table& table) {
  std::vector<std::string> names;
  for (const Table::Column& column : table.columns()) names.push_back(column.name);
  return names;
}

/// Without the column "batch".
Table rows_of_image(const Table& table, i64 image) {
  const std::span batch = table["batch"].elements<i64>();
  const auto [first, last] = std::ranges::equal_range(batch, image);
  Table rows;
  for (const auto& [name, column] : std::span(table.columns()).subspan(1))
    rows.add(name, column.sharing(column.sliced(0, first - batch.begin(), last - batch.begin())));
  return rows;
}

TEST_P(LabelStats, AgreeWithPlainLoops) {
  const Context context = make_context();
  for_seeds(runs_kernels() ? 32 : 200, [&](Random& random) {
    const auto [label_type, value_type] = random_types(random, context);
    const auto leading = random.pick<Dims>({{}, {}, {3}, {2, 2}});
    const Dims shape = random.shape(static_cast<int>(random.between(0, 6)), 12000 / element_count(leading));
    const Array labels = random_labels(random, label_type, shape, 80);
    const Array values = random_values(random, value_type, leading, shape);
    LabelStatsOptions options = with_every_column(shape.size());
    options.nan = random.pick({NanPolicy::propagate, NanPolicy::omit});
    if (random.chance(0.7)) {
      // Other variants of the kernels serve tables without these.
      const bool is_plain = value_type == DType::float32 && random.chance(0.5);
      std::erase_if(*options.stats, [&](Statistic column) {
        const bool is_extra = column >= argmin || (column > touches_border && column < valid);
        return is_extra ? is_plain || (!runs_kernels() && random.chance(0.4)) : random.chance(0.4);
      });
      if (std::ranges::count(*options.stats, Statistic::quantiles) == 0) options.quantiles.clear();
    }
    if (random.chance(0.3)) options.ids = random_ids(random, labels);
    if (random.chance(0.3)) options.background = 0;
    for (int axis = 0; axis < shape.size(); ++axis) options.spacing.push_back(random.real(0.1, 3));
    const Table table =
        label_stats(context, scattered(context, labels, random), scattered(context, values, random), options);
    EXPECT_EQ(table.columns().size(), options.stats->size() + (options.nan == NanPolicy::omit ? 3 : 2));
    EXPECT_TRUE(are_stats_of(table, labels, values, options));
  });
}

TEST_P(LabelStats, HaveTheSameBitsForEveryBudgetAndThreadCount) {
  Random random(7);
  const Dims shape{66, 250, 260};  // large enough for tiles of several subtiles
  std::vector<i32> ids(static_cast<std::size_t>(element_count(shape)));
  for (std::size_t i = 0; i < ids.size(); ++i)
    ids[i] = static_cast<i32>(i / 260 / 250 / 7 * 100 + i % 260 / 21);
  const Array labels = array_of(ids, shape);
  const Array values = random.array(DType::float32, shape);
  const Table table = label_stats(make_context(), labels, values);
  const Table choppy = label_stats(make_choppy_context(), labels, values);
  for (const auto& [name, column] : table.columns()) EXPECT_TRUE(same_bits(choppy[name], column)) << name;
  const LabelStatsOptions some{.ids = {{0, 405, 912}}};
  EXPECT_TRUE(are_stats_of(label_stats(make_context(), labels, values, some), labels, values, some));
}

TEST_P(LabelStats, MergeFromChunksInEitherOrder) {
  const Context context = make_context();
  for_seeds(runs_kernels() ? 10 : 60, [&](Random& random) {
    const Dims shape = random.shape(static_cast<int>(random.between(1, 3)), 2000);
    const Array values = random_values(
        random, runs_kernels() || random.chance(0.5) ? DType::float32 : DType::int64, {2, 2}, shape);
    const LabelStatsOptions options{.stats = mergeable_columns(shape.size()),
                                    .nan = random.pick({NanPolicy::propagate, NanPolicy::omit})};
    Dims padded_shape = shape;
    for (i64& extent : padded_shape) extent += 2;
    const Array padded = random_labels(random, DType::int32, padded_shape, 30);
    View labels = padded;
    for (int i = 0; i < shape.size(); ++i) labels = labels.sliced(i, 1, shape[i] + 1);
    const auto axis = static_cast<int>(random.between(0, shape.size() - 1));
    const auto chunk = [&](i64 start, i64 stop) {
      Dims origin = Dims::filled(shape.size(), 0);
      origin[axis] = start;
      const LabelTallies part =
          label_stats_partial(context, scattered(context, padded.sliced(axis, start, stop + 2), random),
                              scattered(context, values.sliced(axis + 2, start, stop), random), origin, shape,
                              options, Halo::one_pixel);
      return LabelTallies::from_bytes(part.to_bytes());
    };
    const i64 cut = random.between(0, shape[axis]);
    const LabelTallies first = chunk(0, cut);
    const LabelTallies second = chunk(cut, shape[axis]);
    for (const LabelTallies& both : {label_stats_merge(first, second), label_stats_merge(second, first)})
      EXPECT_TRUE(are_stats_of(label_stats_finish(both), Context().to_host(labels), values, options));
  });
}

TEST_P(LabelStats, OfOneToEightInChunksOfThreeAndFive) {
  const auto chunk = [&](const std::vector<f32>& values, i64 start, const LabelStatsOptions& options = {}) {
    return label_stats_partial(make_context(), Array::zeros(DType::int32, {std::ssize(values)}),
                               array_of(values), {start}, {8}, options);
  };
  const Table table = label_stats_finish(label_stats_merge(chunk({1, 2, 3}, 0), chunk({4, 5, 6, 7, 8}, 3)));
  EXPECT_TRUE(has<i64>(table, "count", {8}));
  EXPECT_TRUE(has<f64>(table, "mean", {4.5}));
  EXPECT_TRUE(has<f64>(table, "variance", {5.25}));
  EXPECT_TRUE(throws<ValueError>([&] { chunk({1, 2}, 7); }, {"origin", "whole_shape"}));
  EXPECT_TRUE(throws<ValueError>([&] { chunk({1}, 0, {.stats = {{median}}}); }, {"median"}));
  EXPECT_TRUE(throws<ValueError>([&] { chunk({1}, 0, {.quantiles = {0.5}}); }, {"quantiles"}));
  EXPECT_TRUE(throws<ValueError>([&] { chunk({1}, 0, {.stats = {{surface}}}); }, {"surface", "halo"}));
  EXPECT_TRUE(throws<ValueError>(
      [&] { label_stats_merge(chunk({1}, 0), chunk({1}, 1, {.nan = NanPolicy::omit})); }, {"valid"}));
}

TEST_P(LabelStats, SurviveIdsThatOneReadCannotTake) {
  constexpr i64 pixels = 1 << 16;
  const auto check = [&](f32 last_of_two_zeros, i64 run) {
    std::vector<f32> ids(pixels);
    for (i64 i = run; i < pixels; ++i)
      ids[i] = static_cast<f32>(i / run);  // NOLINT(bugprone-integer-division)
    ids[run - 1] = last_of_two_zeros;
    const Table table = label_stats(make_context(), array_of(ids), {.stats = {{count}}});
    EXPECT_TRUE(has(table, "count", std::vector<i64>(static_cast<std::size_t>(pixels / run), run)));
  };
  check(0.0F, 8);  // too many for the first table
  check(-0.0F, 4096);
}

TEST_P(LabelStats, TinyMixOfSmallLabelsAndNoise) {
  Random random(1);
  std::vector<i32> ids(900);
  for (std::size_t i = 0; i < ids.size(); ++i) ids[i] = static_cast<i32>(i < 800 ? i / 13 : i % 17);
  const Array labels = array_of(ids, {3, 10, 30});
  const Array values = random.array(DType::float32, labels.shape());
  const LabelStatsOptions options = with_every_column(3);
  EXPECT_TRUE(are_stats_of(label_stats(make_context(), labels, values, options), labels, values, options));
}

TEST_P(LabelStats, TinyImageOfOneLargeLabel) {
  const Array labels = Array::zeros(DType::int32, {66, 64});
  labels.elements<i32>()[100] = -1;
  const Array values = Random(1).array(DType::uint16, labels.shape());
  const LabelStatsOptions options{.quantiles = {0.25}};
  EXPECT_TRUE(are_stats_of(label_stats(make_context(), labels, values, options), labels, values, options));
}

TEST_P(LabelStats, HaveExactQuantilesOfLargeAndSmallLabels) {
  const Context context = make_context();
  for_seeds(runs_kernels() ? 4 : 16, [&](Random& random) {
    std::vector<i64> ids(40'000);
    for (std::size_t i = 0; i < ids.size(); ++i)
      ids[i] = i % 200 < 150 ? static_cast<i64>(i % 200 / 100) : random.between(2, 300);
    const auto [label_type, value_type] = random_types(random, context);
    const Array labels = converted(label_type == DType::boolean ? DType::int32 : label_type, ids, {200, 200});
    const Array values = random_values(random, value_type, {2}, labels.shape());
    LabelStatsOptions options{.stats = {{argmin}}, .nan = NanPolicy::omit, .quantiles = {random.real(0, 1)}};
    if (random.chance(0.5)) options.quantiles.insert(options.quantiles.end(), {0, 0.999});
    if (random.chance(0.5)) options.background = 1;
    EXPECT_TRUE(are_stats_of(label_stats(context, labels, values, options), labels, values, options));
  });
}

TEST_P(LabelStats, OfShapeAreTheSameFarFromTheOrigin) {
  const Array labels = array_of<i32>({1, 1, 0, 0, 0, 1, 1, 1, 2, 2, 1, 0}, {3, 4});
  const LabelStatsOptions options{.stats = {{axis_lengths, eccentricity, orientation}}};
  const auto placed_at = [&](i64 far) {
    return label_stats_finish(
        label_stats_partial(make_context(), labels, {}, {77, far}, {80, i64{1} << 49}, options));
  };
  const Table near = placed_at(0);
  const Table far = placed_at((i64{1} << 48) + 12345);
  EXPECT_TRUE(are_stats_of(near, labels, labels, options));
  for (const auto& [name, column] : near.columns()) EXPECT_TRUE(same_bits(far[name], column)) << name;
}

TEST_P(LabelStats, HaveSecondMomentsPast64Bits) {
  constexpr i64 length = 1 << 22;
  const Table table =
      label_stats(make_context(), Array::zeros(DType::int32, {length}), {.stats = {{axis_lengths}}});
  EXPECT_DOUBLE_EQ(*table["axis_lengths"].data<f64>(), std::sqrt(f64{length} * length - 1));
}

TEST(LabelSurface, WeighsDirectionsByTheirShareOfTheSphere) {
  // The Voronoi areas of the 26 neighbours, from Ohser and Mücklich.
  const std::vector<f64> weights = labels_detail::exit_weights(std::vector{1.0, 1.0, 1.0});
  EXPECT_NEAR(weights[0], 8 * 0.04577789120476, 1e-12);
  EXPECT_NEAR(weights[2], 8 * 0.03698062787608 / std::numbers::sqrt2, 1e-12);
  EXPECT_NEAR(weights[6], 8 * 0.03519563978232 / std::numbers::sqrt3, 1e-12);
}

TEST_P(LabelStats, HaveRowsForEachImageOfABatch) {
  const Context context = make_context();
  Random random(8);
  const Array labels = random_labels(random, DType::int32, {2, 9, 3, 11}, 12);
  const Array values = random.array(DType::float32, {2, 9, 3, 11, 4});
  LabelStatsOptions each = with_every_column(2);
  each.spacing = {2, 0.5};
  LabelStatsOptions all = each;
  all.spacing = {7, 0.5, 7, 2};
  all.axes = {-1, 1};
  all.channel_axis = -1;
  const Labels prepared(context, labels);
  for (const LabelsRef& given : {LabelsRef(labels), LabelsRef(prepared), LabelsRef(labels)}) {
    const Table table = label_stats(context, given, values, all);
    ASSERT_TRUE(std::ranges::is_sorted(table["batch"].elements<i64>()));
    for (i64 image = 0; image < 6; ++image) {
      const auto one_of = [&](const View& view, const Dims& order) {
        return Context().to_host(view.indexed(2, image % 3).indexed(0, image / 3).transposed(order));
      };
      EXPECT_TRUE(
          are_stats_of(rows_of_image(table, image), one_of(labels, {1, 0}), one_of(values, {2, 1, 0}), each));
    }
    // The next turns leave out an id, and then list some.
    if (all.background) each.ids = all.ids = random_ids(random, labels);
    each.background = all.background = *labels.data<i32>();
  }
  const Table none = label_stats(context, labels.sliced(0, 0, 0), {.ids = {{1}}, .axes = {1, 3}});
  EXPECT_EQ(none["bbox"].shape(), (Dims{0, 4}));
}

/// The images share only the background. The third has nothing else, and the fourth has none of it.
void expect_rows_of_each_image(const Context& context, const Dims& shape) {
  const i64 pixels = shape[1] * shape[2];
  const Array labels(DType::int32, shape);
  for (i64 i = 0; i < labels.size(); ++i) {
    const i64 image = i / pixels;
    const i64 object = i % pixels * 20 / pixels;
    const bool is_background = image == 2 || (image != 3 && object % 3 == 0);
    labels.data<i32>()[i] = is_background ? 0 : static_cast<i32>(1000 - 30 * image + object);
  }
  const Array values = Random(9).array(DType::float32, shape);
  const LabelStatsOptions each{.stats = {{mean, centroid, bbox, touches_border, argmax}}};
  LabelStatsOptions all = each;
  all.axes = {1, 2};
  const Table table = label_stats(context, labels, values, all);
  for (i64 image = 0; image < shape[0]; ++image) {
    EXPECT_TRUE(
        are_stats_of(rows_of_image(table, image), labels.indexed(0, image), values.indexed(0, image), each));
  }
}

TEST_P(LabelStats, TinyBatchWhoseIdsRunOn) { expect_rows_of_each_image(make_context(), {5, 3, 7}); }

TEST_P(LabelStats, OfABatchMayHaveImagesOfSeveralTiles) {
  expect_rows_of_each_image(make_context(), {4, 42, 50});
}

TEST_P(LabelStats, HaveCentresOfMassWithinEachImageOfABatch) {
  const Table table =
      label_stats(make_context(), array_of<i32>({1, 1, 2, 1, 1, 1}, {2, 3}),
                  array_of<f32>({1, 3, 5, 1, 1, 2}, {2, 3}), {.stats = {{center_of_mass}}, .axes = {1}});
  EXPECT_TRUE(has<f64>(table, "center_of_mass", {0.75, 2, 1.25}));
}

TEST_P(LabelStats, OfABatchKeepUnsignedIdsAndLeaveOutTheBackground) {
  constexpr u64 last = ~u64{0};
  const Table table = label_stats(make_context(), array_of<u64>({0, last, 5, 5, 0, 0}, {3, 2}),
                                  {.background = 0, .axes = {1}});
  EXPECT_TRUE(has<i64>(table, "batch", {0, 1}));
  EXPECT_TRUE(has<u64>(table, "label", {last, 5}));
  EXPECT_TRUE(has<i64>(table, "bbox", {1, 2, 0, 2}));
}

TEST_P(LabelStats, ShareNoIdsWithWhatTheyWereMadeFrom) {
  const Context context = make_context();
  const Array labels = array_of<i32>({3, 4});
  const Labels prepared(context, labels);
  const LabelTallies tallies = label_stats_partial(context, prepared, std::nullopt, {0}, {2}, {});
  for (const Array& ids : {label_stats(context, prepared)["label"], label_stats_finish(tallies)["label"],
                           label_sums(context, labels, prepared).ids})
    ids.data<i64>()[0] = 99;
  EXPECT_TRUE(same_bits(prepared.ids(), array_of<i64>({3, 4})));
  EXPECT_TRUE(has<i64>(label_stats_finish(tallies), "label", {3, 4}));
}

TEST_P(LabelStats, TakeLabelsAndValuesInOppositeOrders) {
  const Context context = make_context();
  Random random(10);
  for (const Dims& shape : {Dims{1100, 70}, Dims{37, 5, 66}}) {
    const Dims reversed = shape.size() == 2 ? Dims{1, 0} : Dims{2, 1, 0};
    const Array labels = random_labels(random, DType::int32, shape, 80);
    const Array stored = random.array(DType::float32, labels.transposed(reversed).shape());
    const View values = stored.transposed(reversed);
    const LabelStatsOptions options = with_every_column(shape.size());
    EXPECT_TRUE(are_stats_of(label_stats(context, labels, values, options), labels, Context().to_host(values),
                             options));
  }
}

TEST_P(LabelStats, HaveTheColumnsAskedFor) {
  const Context context = make_context();
  const Array labels = array_of<i32>({0, 1, 5, 6});
  const Array values = array_of<f32>({1, 2, 3, 4});
  using Names = std::vector<std::string>;
  EXPECT_EQ(names_in(label_stats(context, labels)), (Names{"label", "count", "centroid", "bbox"}));
  EXPECT_EQ(names_in(label_stats(context, labels, values, {.nan = NanPolicy::omit})),
            (Names{"label", "count", "valid", "sum", "mean", "variance", "min", "max", "centroid", "bbox"}));
  const Table table = label_stats(context, Labels(context, labels), values, {.stats = {{max, count, max}}});
  EXPECT_EQ(names_in(table), (Names{"label", "count", "max"}));
  EXPECT_TRUE(are_stats_of(table, labels, values));
}

TEST_P(LabelStats, HaveNoRowsForGapsOrTheBackground) {
  const Array labels = array_of<i32>({0, 1, 5, 6});
  EXPECT_TRUE(has<i64>(label_stats(make_context(), labels), "label", {0, 1, 5, 6}));
  EXPECT_TRUE(has<i64>(label_stats(make_context(), labels, {.background = 0}), "label", {1, 5, 6}));
}

TEST_P(LabelStats, OfAnAbsentIdAreEmpty) {
  const Table table = label_stats(make_context(), array_of<i32>({1, 1, 2}), array_of<f32>({5, 7, 9}),
                                  {.stats = everything, .ids = {{1, 100}}});
  const f64 nan = std::nan("");
  EXPECT_TRUE(has<i64>(table, "count", {2, 0}));
  EXPECT_TRUE(has<f64>(table, "sum", {12, 0}));
  EXPECT_TRUE(has<f64>(table, "median", {6, nan}));
  EXPECT_TRUE(has<f64>(table, "min", {5, nan}));
  EXPECT_TRUE(has<f64>(table, "centroid", {0.5, nan}));
  EXPECT_TRUE(has<i64>(table, "bbox", {0, 2, 0, 0}));
  EXPECT_TRUE(has<i64>(table, "argmax", {1, -1}));
}

TEST_P(LabelStats, CountIdsAtTheEndsOfTheirType) {
  const auto check = [&](const Array& labels, i64 id) {
    const Table table = label_stats(make_context(), labels);
    EXPECT_EQ(table["label"].data<i64>()[1], id);
    EXPECT_TRUE(has<i64>(table, "count", {labels.size() - 1, 1}));
  };
  check(array_of<u8>({0, 254, 0}), 254);
  check(array_of<u8>({0, 255, 0}), 255);
  check(array_of<u16>({0, 65535, 0}), 65535);
  const Context context = make_context({.memory_limit = 1 * MiB});
  EXPECT_TRUE(has<i64>(label_stats(context, array_of<i64>({i64{1} << 40, 1})), "label", {1, i64{1} << 40}));
}

TEST_P(LabelStats, HaveExactMedians) {
  const auto medians = [&](const Array& labels, const Array& values) {
    return label_stats(make_context(), labels, values, {.stats = {{median}}});
  };
  EXPECT_TRUE(has<f64>(medians(array_of<i32>({1, 1, 1, 2}), array_of<u16>({110, 120, 130, 60000})), "median",
                       {120, 60000}));
  EXPECT_TRUE(has<f64>(medians(array_of<i32>({1, 1, 1, 1}), array_of<u16>({1, 2, 10, 20})), "median", {6}));
}

TEST_P(LabelStats, KeepCountAndVolumeApart) {
  const Table table = label_stats(make_context(), Array::zeros(DType::int32, {2, 2, 2}),
                                  {.stats = {{volume, centroid}}, .spacing = {2, 0.5, 0.5}});
  EXPECT_TRUE(has<i64>(table, "count", {8}));
  EXPECT_TRUE(has<f64>(table, "volume", {4}));
  EXPECT_TRUE(has<f64>(table, "centroid", {1, 0.25, 0.25}));
}

TEST_P(LabelStats, KeepSmallValuesAmongLargeOnes) {
  std::vector<f32> values;
  for (int i = 0; i < 100000; ++i) values.insert(values.end(), {1e8F, 1, -1e8F});
  const Table table = label_stats(make_context(), Array::zeros(DType::int32, {300000}), array_of(values));
  EXPECT_TRUE(has<f64>(table, "sum", {100000}));
}

TEST_P(LabelStats, AreAccurateOverAllOfFloat32) {
  Random random(4);
  const Dims shape{64, 96};
  const LabelStatsOptions options{.stats = mergeable_columns(2)};
  const auto check = [&](auto value_at) {
    const Array labels = random_labels(random, DType::int32, shape, 6);
    std::vector<f32> numbers(labels.size());
    for (i64 i = 0; i < labels.size(); ++i) numbers[i] = static_cast<f32>(value_at(i));
    const Array values = array_of(numbers, shape);
    return are_stats_of(label_stats(make_context(), labels, values, options), labels, values, options);
  };
  EXPECT_TRUE(check(
      [&](i64) { return std::ldexp(random.real(-1, 1), static_cast<int>(random.between(-149, 127))); }));
  // A spread of one bit, across a power of two.
  for (const f64 centre : {0x1p-126, 1.0, -0x1p127})
    EXPECT_TRUE(check([&](i64) { return centre * (random.chance(0.5) ? 1 : 1 - 0x1p-23); })) << centre;
  EXPECT_TRUE(check([](i64) { return 0.1; }));
  // Many values that all round the same way beside a large one.
  for (const f64 tiny : {0x1.fp-41, 0x1.fp-44, 0x1.fp-47})
    EXPECT_TRUE(check([&](i64 i) { return i == 0 ? 32 : i < shape[1] ? 1 : tiny; })) << tiny;
}

TEST(LabelQuantiles, HaveTheRanksThatFloat64Gives) {
  for_seeds(2000, [](Random& random) {
    const f64 fraction = random.pick({0.0, 5e-324, 1e-20, 0.1, 0.3, 0.5, 1.0, random.real(0, 1)});
    const i64 last = random.pick({10, 1}) * random.between(0, i64{1} << random.between(0, 48));
    const f64 place = fraction * static_cast<f64>(last);
    EXPECT_EQ(labels_detail::rank_of_quantile(std::bit_cast<u64>(fraction), last + 1, 0), std::floor(place));
    EXPECT_EQ(labels_detail::rank_of_quantile(std::bit_cast<u64>(fraction), last + 1, 1), std::ceil(place));
  });
}

TEST_P(LabelStats, HaveAccurateVariancesFarFromZero) {
  VOXPACE_NEEDS_FLOAT64(make_context());
  Random random(2);
  const Dims shape{200, 300};
  const LabelStatsOptions options{.stats = everything};
  for (const auto& [centre, spread] : {std::pair{1e9, 1.0}, {0.1, 0.0}, {1e-120, 1e-125}, {1e120, 1e115}}) {
    const Array labels = random_labels(random, DType::int64, shape, 20);
    std::vector<f64> numbers(60000);
    for (f64& number : numbers) number = centre + spread * random.real(-1, 1);
    const Array values = array_of(numbers, shape);
    const Table table = label_stats(make_context(), labels, values, options);
    EXPECT_TRUE(are_stats_of(table, labels, values, options)) << centre;
    const auto chunk = [&](i64 start, i64 stop) {
      LabelStatsOptions mergeable = options;
      std::erase(*mergeable.stats, median);
      return label_stats_partial(make_context(), labels.sliced(0, start, stop), values.sliced(0, start, stop),
                                 {start, 0}, shape, mergeable);
    };
    const Table merged = label_stats_finish(label_stats_merge(chunk(0, 1), chunk(1, shape[0])));
    EXPECT_TRUE(are_stats_of(merged, labels, values, options)) << centre;
    if (spread == 0) {
      EXPECT_EQ(std::ranges::max(merged["variance"].elements<f64>()), 0);
      EXPECT_EQ(std::ranges::max(table["variance"].elements<f64>()), 0);
    }
  }
}

TEST_P(LabelStats, HaveVariancesOverAllOfFloat64) {
  VOXPACE_NEEDS_FLOAT64(make_context());
  constexpr f64 most = std::numeric_limits<f64>::max();
  constexpr f64 infinity = std::numeric_limits<f64>::infinity();
  // Each is a label: its first two values, the value of the rest, and its variance.
  const std::vector<std::array<f64, 4>> cases{{0x1p520 + 0x1p500, 0x1p520 - 0x1p500, 0x1p520, 0x1p991},
                                              {0x1p515, -0x1p515, 0, 0x1p1021},
                                              {1e300, 1e300, 1e300, 0},
                                              {-most, -most, -most, 0},
                                              {0x1p-500, -0x1p-500, 0, 0x1p-1009},
                                              {0x1p517, -0x1p517, 0, infinity},
                                              {most, -most, 0, infinity}};
  const Dims shape{std::ssize(cases), 1024};
  std::vector<i64> ids;
  std::vector<f64> numbers;
  for (i64 i = 0; i < element_count(shape); ++i) {
    ids.push_back(i / shape[1]);
    numbers.push_back(cases[ids.back()][std::min<i64>(i % shape[1], 2)]);
  }
  const Array labels = array_of(ids, shape);
  const Array values = array_of(numbers, shape);
  LabelStatsOptions options{.stats = everything};
  std::erase(*options.stats, median);
  const auto chunk = [&](i64 start, i64 stop) {
    return label_stats_partial(make_context(), labels.sliced(1, start, stop), values.sliced(1, start, stop),
                               {0, start}, shape, options);
  };
  for (const LabelTallies& tallies : {chunk(0, 1024), label_stats_merge(chunk(0, 2), chunk(2, 1024))}) {
    const Table table = label_stats_finish(tallies);
    for (std::size_t row = 0; row < cases.size(); ++row)
      EXPECT_DOUBLE_EQ(table["variance"].data<f64>()[row], cases[row][3]) << row;
    EXPECT_NEAR(table["sum"].elements<f64>().back(), 0, 1e-11 * most);
  }
}

TEST_P(LabelStats, HaveAFiniteMeanWhereTheSumIsNot) {
  VOXPACE_NEEDS_FLOAT64(make_context());
  const Array labels = array_of<i64>({1, 1, 1, 2});
  const Array values = array_of<f64>({0x1p1023, 0x1.8p1023, 0x1.4p1023, 3});
  const LabelStatsOptions options{.stats = {{mean}}};
  const auto chunk = [&](i64 start, i64 stop) {
    return label_stats_partial(make_context(), labels.sliced(0, start, stop), values.sliced(0, start, stop),
                               {start}, {4}, options);
  };
  for (const LabelTallies& tallies : {chunk(0, 4), label_stats_merge(chunk(0, 1), chunk(1, 4))})
    EXPECT_TRUE(has<f64>(label_stats_finish(tallies), "mean", {0x1.4p1023, 3}));
}

TEST_P(LabelStats, TakeAnyNonZeroByteAsTrue) {
  Random random(3);
  const Context context = make_context();
  const auto [labels, plain_labels] = random_booleans(random, {30, 70});
  const auto [values, plain_values] = random_booleans(random, {2, 30, 70});
  const LabelStatsOptions options = with_every_column(2);
  const Labels prepared(context, labels);
  EXPECT_TRUE(same_bits(prepared.ids(), array_of<i64>({0, 1})));
  EXPECT_TRUE(same_bits(prepared.rows(), Labels(Context(), plain_labels).rows()));
  EXPECT_TRUE(
      are_stats_of(label_stats(context, labels, values, options), plain_labels, plain_values, options));
}

TEST_P(LabelStats, RefuseAnOverflowingSumButNotItsMean) {
  const Array labels = array_of<u16>({3, 3});
  const Array values = array_of<u64>({u64{1} << 63, u64{1} << 63});
  EXPECT_TRUE(throws<ValueError>([&] { label_stats(make_context(), labels, values, {.stats = {{sum}}}); },
                                 {"label 3", "uint64"}));
  EXPECT_TRUE(has<f64>(label_stats(make_context(), labels, values, {.stats = {{mean}}}), "mean", {0x1p63}));
}

TEST_P(LabelStats, NeedNoLaunchForEachLabel) {
  std::vector<i32> ids(1 << 20);
  for (i32 i = 0; i < std::ssize(ids); ++i) ids[i] = i / 4096 * 256 + i % 1024 / 4;
  const Context context = make_context({.budget = Milliseconds(std::numeric_limits<double>::infinity())});
  EXPECT_TRUE(has(label_stats(context, array_of(ids, {1024, 1024})), "count", std::vector<i64>(65536, 16)));
  EXPECT_LT(context.last_run().launches, 20);
}

TEST_P(LabelStats, NeedNoLaunchForEachImage) {
  std::vector<i32> ids(5000 * 16);
  for (i32 i = 0; i < std::ssize(ids); ++i) ids[i] = i / 8;
  const Context context = make_context({.budget = Milliseconds(std::numeric_limits<double>::infinity())});
  const Table table = label_stats(context, array_of(ids, {5000, 4, 4}), {.axes = {1, 2}});
  EXPECT_LT(context.last_run().launches, 100);
  ASSERT_EQ(table.rows(), 10000);
  for (i64 row = 0; row < table.rows(); ++row) {
    ASSERT_EQ(table["batch"].data<i64>()[row], row / 2);
    ASSERT_EQ(table["label"].data<i64>()[row], row);
    ASSERT_EQ(table["centroid"].data<f64>()[2 * row], row % 2 == 0 ? 0.5 : 2.5);
  }
}

TEST_P(LabelStats, OfNothingHaveTheRightShapes) {
  const LabelStatsOptions options{.stats = everything};
  for (const auto& [pixels, all] : {std::pair<Dims, Dims>{{0, 3}, {2, 0, 3}}, {{3}, {0, 3}}}) {
    const Array labels = Array::zeros(DType::int32, pixels);
    const Array values(DType::float32, all);
    EXPECT_TRUE(are_stats_of(label_stats(make_context(), labels, values, options), labels, values, options));
  }
}

TEST_P(LabelStats, CanBeCancelledAndThenRunAgain) {
  bool stops = true;
  const Context context = make_context({.progress = [&](double done) { return !stops || done < 0.1; }});
  const Array labels = Array::zeros(DType::int32, {1000, 1000});
  EXPECT_THROW(label_stats(context, labels), Cancelled);
  stops = false;
  EXPECT_TRUE(has<i64>(label_stats(context, labels.sliced(0, 0, 2).sliced(1, 0, 2)), "count", {4}));
}

TEST_P(LabelStats, RefuseBadArguments) {
  const Array labels = Array::zeros(DType::int32, {4, 5});
  const auto refuses = [&](const LabelStatsOptions& options, std::initializer_list<std::string_view> words) {
    return throws<ValueError>([&] { label_stats(make_context(), labels, options); }, words);
  };
  EXPECT_TRUE(refuses({.stats = {{mean}}}, {"mean", "values"}));
  EXPECT_TRUE(refuses({.spacing = {1, 2, 3}}, {"spacing", "3", "(4, 5)"}));
  EXPECT_TRUE(refuses({.quantiles = {0.5}}, {"quantiles", "values"}));
  EXPECT_TRUE(refuses({.stats = {{orientation}}, .axes = {1}}, {"orientation", "rank 1"}));
  EXPECT_TRUE(refuses({.spacing = {1, 2, 3}, .axes = {1}}, {"spacing", "axes", "(4, 5)"}));
  EXPECT_TRUE(refuses({.channel_axis = 0}, {"channel_axis", "values"}));
  const auto refuses_values = [&](const LabelStatsOptions& options,
                                  std::initializer_list<std::string_view> words) {
    return throws<ValueError>(
        [&] { label_stats(make_context(), labels, Array(DType::uint8, {4, 5, 3}), options); }, words);
  };
  EXPECT_TRUE(refuses_values({}, {"(4, 5, 3)", "channel_axis=-1"}));
  EXPECT_TRUE(refuses_values({.channel_axis = 1}, {"(4, 5, 3)", "channel_axis 1"}));
  EXPECT_TRUE(refuses_values({.quantiles = {50}, .channel_axis = 2}, {"quantiles", "50"}));
  EXPECT_TRUE(refuses({.spacing = {1, -2}}, {"spacing", "-2"}));
  EXPECT_TRUE(throws<ValueError>([&] { label_stats(make_context(), labels, labels.transposed({1, 0})); },
                                 {"(5, 4)", "(4, 5)"}));
  EXPECT_TRUE(throws<ValueError>([] { statistic_named("mode"); }, {"mode", "median"}));
}

TEST_P(LabelStats, LargeLabelHasMoreThan32BitsOfPixels) {
  constexpr i64 pixels = (i64{1} << 32) + 1;
  const Context context = make_context();
  const Array one = context.to_device(array_of<u8>({200}));
  const View many = one.with_layout(DType::uint8, {pixels}, {0});
  const Array labels = runs_kernels() ? context.to_device(many) : one.sharing(many);
  const Table table = label_stats(context, labels, labels, {.stats = {{sum, centroid, bbox}}});
  EXPECT_TRUE(has<i64>(table, "count", {pixels}));
  EXPECT_TRUE(has<i64>(table, "sum", {200 * pixels}));
  EXPECT_TRUE(has<f64>(table, "centroid", {0x1p31}));
  EXPECT_TRUE(has<i64>(table, "bbox", {0, pixels}));
}

}  // namespace
}  // namespace voxpace::test
