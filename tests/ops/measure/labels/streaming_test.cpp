#include <algorithm>
#include <functional>
#include <limits>

#include "ops/measure/labels/reference.hpp"
#include "ops/measure/labels/support.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

using enum Statistic;

VOXPACE_KERNEL_SUITE(LabelStreaming);

/// Room for the table of 64-bit ids, and a little more.
constexpr i64 least_limit = 140 * KiB;

const std::vector everything{volume, centroid, bbox,   sum,    mean,   variance,
                             min,    max,      median, argmin, argmax, center_of_mass};

/// Runs calls under a memory limit, and checks the record and the progress of each.
class Limited {
 public:
  Limited(const std::function<Context(ContextOptions)>& make_context, i64 limit)
      : context_(make_context({.memory_limit = limit, .progress = [this](double done) {
                                 reports_.push_back(done);
                                 return true;
                               }})) {}

  template <class Call>
  auto operator()(const Call& call) {
    reports_.clear();
    auto result = call(context_);
    EXPECT_LE(context_.last_run().peak_device_bytes, context_.options().memory_limit.value_or(0));
    EXPECT_EQ(context_.last_run().device, context_.device().id);
    EXPECT_TRUE(std::ranges::is_sorted(reports_));
    EXPECT_EQ(std::ranges::count(reports_, 1.0), 1);
    return result;
  }

 private:
  std::vector<double> reports_;
  Context context_;
};

/// Random arrays that are larger than least_limit, in any layout, with the labels in any of their forms.
struct Image {
  Image(Random& random, const Context& device, std::initializer_list<Dims> leading_shapes) {
    const auto [label_type, value_type] = random_types(random, device);
    const Dims leading = random.pick(leading_shapes);
    const i64 pixels = 200 * KiB / (size_of(value_type) * element_count(leading) + size_of(label_type));
    const auto shape = random.pick<Dims>({{pixels}, {pixels / 9, 9}, {7, pixels / 7}, {5, pixels / 55, 11}});
    labels = random_labels(random, label_type, shape, 40);
    values = random_values(random, value_type, leading, shape);
    given_values = scattered(random.chance(0.15) ? device : Context(), values, random);
    given_labels = scattered(random.chance(0.3) ? device : Context(), labels, random);
    if (random.chance(0.3)) prepared.emplace(random.chance(0.5) ? device : Context(), labels);
  }

  LabelsRef ref() const { return prepared ? LabelsRef(*prepared) : LabelsRef(given_labels); }
  /// Arrays that are all on a device are not streamed.
  i64 limit(Random& random) const {
    const bool streams = given_values.memory() == Memory::host || ref().pixels().memory() == Memory::host;
    return streams ? random.between(least_limit, 2 * least_limit) : GiB;
  }

  Array labels;
  Array values;
  Array given_labels;
  Array given_values;
  std::optional<Labels> prepared;
};

TEST_P(LabelStreaming, StatisticsAreRightForAnyMemoryLimit) {
  for_seeds(14, [&](Random& random) {
    const Image image(random, make_context(), {{}, {}, {3}, {2, 2}});
    LabelStatsOptions options = with_every_column(image.labels.rank());
    if (random.chance(0.6)) options = {.stats = mergeable_columns(image.labels.rank())};
    options.nan = random.pick({NanPolicy::propagate, NanPolicy::omit});
    if (random.chance(0.3)) options.ids = random_ids(random, image.labels);
    if (random.chance(0.3)) options.background = 0;
    const Table table = Limited(make_context, image.limit(random))([&](const Context& context) {
      return label_stats(context, image.ref(), image.given_values, options);
    });
    EXPECT_TRUE(are_stats_of(table, image.labels, image.values, options));
  });
}

TEST_P(LabelStreaming, FindsQuantilesOnTheDevice) {
  Random random(6);
  const Array labels = random_labels(random, DType::int32, {150, 200}, 10);
  const Array values = random.array(DType::float32, {150, 200});
  const Context context = make_context({.memory_limit = least_limit});
  label_stats(context, labels, values, {.stats = {{min}}});
  const i64 launches_of_one_read = context.last_run().launches;
  const LabelStatsOptions options{.stats = {{median}}, .quantiles = {0.1}};
  EXPECT_TRUE(are_stats_of(label_stats(context, labels, values, options), labels, values, options));
  EXPECT_GT(context.last_run().launches, 3 * launches_of_one_read);
}

TEST_P(LabelStreaming, TakesAFilmInSeveralStacks) {
  Random random(7);
  const Array labels = random_labels(random, DType::int32, {70, 20, 24}, 10);
  const Array values = random.array(DType::float32, labels.shape());
  const LabelStatsOptions options{.stats = {{min, bbox, centroid}}, .axes = {1, 2}};
  const Table expected = label_stats(Context(), labels, values, options);
  const Table table = Limited(make_context, least_limit)(
      [&](const Context& context) { return label_stats(context, labels, values, options); });
  for (const auto& [name, column] : expected.columns()) EXPECT_TRUE(same_bits(table[name], column)) << name;
}

TEST_P(LabelStreaming, SumsAreRightForAnyMemoryLimit) {
  for_seeds(20, [&](Random& random) {
    const Image image(random, make_context(), {{}, {9}, {3, 4}, {150}});
    const i64 widest_border = (std::ranges::min(image.labels.shape()) - 1) / 2;
    LabelSumsOptions options{.border = random.chance(0.5) ? 0 : random.between(0, widest_border),
                             .nan = random.pick({NanPolicy::propagate, NanPolicy::omit})};
    if (random.chance(0.3)) options.ids = random_ids(random, image.labels);
    Limited limited(make_context, image.limit(random));
    const LabelSums found = limited([&](const Context& context) {
      return label_sums(context, image.given_values, image.ref(), options);
    });
    EXPECT_TRUE(are_sums_of(found, image.values, image.labels, options));
    EXPECT_EQ(found.sums.memory(), image.given_values.memory());

    const Array out = scattered(random.chance(0.5) ? make_context() : Context(),
                                Array::zeros(found.sums.dtype(), found.sums.shape()), random);
    limited([&](const Context& context) {
      label_sums(context, image.given_values, image.ref(), out, options);
      return true;
    });
    EXPECT_TRUE(are_sums_of({found.ids, Context().to_host(out)}, image.values, image.labels, options));
  });
}

TEST_P(LabelStreaming, PreparedLabelsAreTheSameForAnyMemoryLimit) {
  for_seeds(12, [&](Random& random) {
    const DType dtype = all_dtypes[random.between(0, all_dtypes.size() - 1)];
    const Array labels = random_labels(random, dtype, random.pick<Dims>({{80'000}, {3, 170, 160}}), 300);
    const Array given = scattered(Context(), labels, random);
    const Labels found = Limited(make_context, random.between(least_limit, 2 * least_limit))(
        [&](const Context& context) { return Labels(context, given); });
    const Labels expected(Context(), labels);
    EXPECT_EQ(found.rows().memory(), Memory::host);
    EXPECT_TRUE(same_bits(found.ids(), expected.ids()));
    EXPECT_TRUE(same_bits(found.rows(), expected.rows()));
  });
}

TEST_P(LabelStreaming, KeepsItsBitsForEveryBudget) {
  Random random(3);
  const Array labels = random_labels(random, DType::int32, {150, 200}, 30);
  const Array values = random.array(DType::float32, {150, 200});
  const Context usual = make_context({.memory_limit = least_limit});
  const Context choppy =
      make_context({.budget = Milliseconds(1e-6), .threads = 1, .memory_limit = least_limit});
  const Table table = label_stats(usual, labels, values);
  const Table again = label_stats(choppy, labels, values);
  for (const auto& [name, column] : table.columns()) EXPECT_TRUE(same_bits(again[name], column)) << name;
  EXPECT_TRUE(same_bits(label_sums(choppy, values, labels).sums, label_sums(usual, values, labels).sums));
}

TEST_P(LabelStreaming, TakesMoreLabelsThanFitTheDevice) {
  std::vector<i32> ids(30'000);
  for (std::size_t i = 0; i < ids.size(); ++i) ids[i] = -static_cast<i32>(i / 3 % 7000);
  const Array labels = array_of(ids);
  const Array values = Random(4).array(DType::float32, labels.shape());
  const Context context = make_context({.memory_limit = 600 * KiB});
  const Labels prepared(context, labels);
  EXPECT_TRUE(are_stats_of(label_stats(context, prepared, values), labels, values));
  EXPECT_TRUE(are_sums_of(label_sums(context, values, labels), values, labels));
}

TEST_P(LabelStreaming, TakesLabelsWithoutValuesOrWithNoPlanes) {
  Random random(5);
  const Array labels = random_labels(random, DType::int32, {200, 200}, 30);
  const Array none(DType::float32, {0, 200, 200});
  const Context context = make_context({.memory_limit = least_limit});
  const LabelStatsOptions options{.stats = everything};
  EXPECT_TRUE(are_stats_of(label_stats(context, labels), labels, labels));
  EXPECT_TRUE(are_stats_of(label_stats(context, labels, none, options), labels, none, options));
  EXPECT_TRUE(are_sums_of(label_sums(context, none, labels), none, labels));
}

TEST_P(LabelStreaming, JudgesOverflowByTheWholeSumAndLeavesTheOutputAloneOnFailure) {
  constexpr u64 half = u64{1} << 63;
  constexpr i64 most = std::numeric_limits<i64>::max();
  const Array labels = Array::zeros(DType::uint16, {20'000});
  const Array values = Array::zeros(DType::int64, labels.shape());
  const std::span numbers = values.elements<i64>();
  numbers[0] = numbers[1] = most;
  numbers.back() = -most;
  const Context context = make_context({.memory_limit = least_limit});
  const Array out = array_of<i64>({7});
  label_sums(context, values, labels, out, {});
  EXPECT_EQ(*out.data<i64>(), most);

  const Array halves = Array::zeros(DType::uint64, labels.shape());
  halves.elements<u64>().front() = halves.elements<u64>().back() = half;
  const Array unsigned_out = array_of<u64>({7});
  EXPECT_TRUE(throws<ValueError>([&] { label_sums(context, halves, labels, unsigned_out, {}); },
                                 {"overflows uint64"}));
  EXPECT_TRUE(throws<ValueError>([&] { label_stats(context, labels, halves, {.stats = everything}); },
                                 {"overflows uint64"}));
  EXPECT_TRUE(throws<TypeError>([&] { label_sums(context, halves, labels, out, {}); }, {"out"}));
  EXPECT_TRUE(
      throws<ValueError>([&] { label_sums(context, values, labels, out, {.ids = {{0, 1}}}); }, {"out"}));
  const Context stopping =
      make_context({.memory_limit = least_limit, .progress = [](double done) { return done < 0.4; }});
  EXPECT_TRUE(throws<Cancelled>([&] { label_sums(stopping, halves, labels, unsigned_out, {.border = 1}); }));
  EXPECT_EQ(*unsigned_out.data<u64>(), 7U);
}

TEST_P(LabelStreaming, RefusesALimitThatNothingFits) {
  const Array labels = Array::zeros(DType::int32, {100, 100});
  EXPECT_TRUE(throws<OutOfMemory>([&] { label_stats(make_context({.memory_limit = 1000}), labels); },
                                  {"memory_limit"}));
}

TEST_P(LabelStreaming, LargeHostImageHasMoreThan32BitsOfPixels) {
  constexpr i64 many = i64{1} << 32;
  const Array image = Array::zeros(DType::uint8, {many + 3});
  image.elements<u8>()[7] = image.elements<u8>().back() = 200;
  const Context context = make_context({.memory_limit = 1 * GiB});
  const Table table = label_stats(context, image);
  EXPECT_TRUE(same_bits(table["count"], array_of<i64>({many + 1, 2})));
  EXPECT_TRUE(same_bits(table["bbox"], array_of<i64>({0, many + 2, 7, many + 3}, {2, 2})));
  EXPECT_TRUE(same_bits(label_sums(context, image, image, {.border = 1}).sums, array_of<i64>({0, 200})));
}

}  // namespace
}  // namespace voxpace::test
