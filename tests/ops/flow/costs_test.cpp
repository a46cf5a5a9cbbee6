#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <map>
#include <memory>
#include <numeric>

#include "support/arrays.hpp"
#include "support/devices.hpp"
#include "support/features.hpp"
#include "voxpace/flow.hpp"
#include "voxpace/io/image.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(FlowCosts);

constexpr f32 infinity = std::numeric_limits<f32>::infinity();

/// By plain loops, in a type that holds every sample and every integer cost exactly.
std::map<i64, std::vector<long double>> reference(const View& a, const View& b, const View& labels,
                                                  const SegmentCostsOptions& options) {
  const auto first = values_of<long double>(a);
  const auto second = values_of<long double>(b);
  const auto ids = values_of<i64>(labels);
  const i64 height = a.shape()[0];
  const i64 width = a.shape()[1];
  const i64 channels = a.size() / labels.size();
  const i64 window = 2 * options.radius + 1;
  std::map<i64, std::vector<long double>> costs;
  for (i64 pixel = 0; pixel < labels.size(); ++pixel) {
    const i64 y = pixel / width;
    const i64 x = pixel % width;
    auto& sums = costs.try_emplace(ids[pixel], window * window).first->second;
    if (std::min({y, x, height - 1 - y, width - 1 - x}) < options.border) continue;
    for (i64 at = 0; at < window * window; ++at) {
      const i64 other = std::clamp<i64>(y + at / window - options.radius, 0, height - 1) * width +
                        std::clamp<i64>(x + at % window - options.radius, 0, width - 1);
      for (i64 channel = 0; channel < channels; ++channel)
        sums[at] += std::abs(first[pixel * channels + channel] - second[other * channels + channel]);
    }
  }
  return costs;
}

void expect_right(const Context& context, const View& a, const View& b, const View& labels,
                  const SegmentCostsOptions& options) {
  SCOPED_TRACE(testing::Message() << a.dtype() << a.shape() << " radius " << options.radius << " border "
                                  << options.border);
  const auto expected = reference(a, b, labels, options);
  const SegmentCosts found = segment_costs(context, a, b, labels, options);
  ASSERT_EQ(found.costs.dtype(), is_float(a.dtype()) ? DType::float64 : DType::int64);
  ASSERT_EQ(found.costs.shape(),
            (Dims{std::ssize(expected), 2 * options.radius + 1, 2 * options.radius + 1}));
  EXPECT_EQ(found.costs.memory(), a.memory());
  const auto costs = values_of<long double>(found.costs);
  const long double tolerance = is_float(a.dtype()) ? 1e-12 : 0;
  std::vector<i64> ids;
  auto next = costs.begin();
  for (const auto& [id, sums] : expected) {
    ids.push_back(id);
    for (const long double sum : sums) {
      const long double cost = *next++;
      const bool agrees = std::isfinite(sum) ? std::abs(cost - sum) <= tolerance * sum
                                             : cost == sum || (std::isnan(cost) && std::isnan(sum));
      ASSERT_TRUE(agrees) << "id " << id << ": " << cost << " instead of " << sum;
    }
  }
  EXPECT_EQ(values_of<i64>(found.ids), ids);
}

/// Slanted blocks, from one that covers all down to single pixels, with sparse ids that recur.
Array random_labels(Random& random, i64 height, i64 width) {
  const i64 tall = random.pick({1, 3, 11, 1000});
  const i64 wide = random.pick({1, 5, 17, 1000});
  const i64 slant = random.between(0, 1);
  const i64 distinct = random.pick({2, 7, 1000});
  std::vector<i32> ids(height * width);
  for (i64 i = 0; i < height * width; ++i) {
    const i64 block = i / width / tall * 101 + (i % width + slant * i / width) / wide;
    ids[i] = static_cast<i32>(block % distinct * 1000 - 3000);
  }
  return array_of(ids, {height, width});
}

/// Any values whose costs fit in int64.
Array random_frame(Random& random, DType dtype, const Dims& shape) {
  Array frame = random.array(dtype, shape);
  if (dtype == DType::int64 || dtype == DType::uint64) {
    for (i64& value : std::span(frame.data<i64>(), frame.size()))
      value = dtype == DType::int64 ? value >> 16 : value | i64{-1} << 48;
  }
  return frame;
}

void expect_right_on_random_frames(const Context& context, Random& random, DType dtype, const Dims& shape,
                                   const SegmentCostsOptions& options) {
  const Array a = scattered(context, random_frame(random, dtype, shape), random);
  const Array b = scattered(context, random_frame(random, dtype, shape), random);
  expect_right(context, a, b, scattered(context, random_labels(random, shape[0], shape[1]), random), options);
}

TEST_P(FlowCosts, MatchTheReferenceForAnyShapeLayoutWindowAndBudget) {
  for_seeds(100, [&](Random& random) {
    const i64 radius = random.pick({0, 1, 2, 4, 7, 8, 17});
    Dims shape = random.shape(2, std::min<i64>(5000, 300'000 / (2 * radius + 1) / (2 * radius + 1)));
    const i64 border = random.chance(0.6) ? 0 : random.between(0, (std::min(shape[0], shape[1]) - 1) / 2);
    if (random.chance(0.4)) shape.push_back(random.between(1, 5));
    expect_right_on_random_frames(random.chance(0.3) ? make_choppy_context() : make_context(), random,
                                  random.pick({DType::uint8, DType::uint16, DType::float32}), shape,
                                  {radius, border});
  });
}

TEST_P(FlowCosts, TakeEveryElementType) {
  Random random(1);
  for (const DType dtype : dtypes_for(make_context())) {
    const Array a = random_frame(random, dtype, {19, 37, 2});
    const Array b = random_frame(random, dtype, {19, 37, 2});
    expect_right(make_context(), a, b, random_labels(random, 19, 37), {.radius = 2});
  }
}

TEST_P(FlowCosts, TinyFramesOfEachKindOfSum) {
  Random random(2);
  const Array labels = array_of<i32>({4, 4, 9, 4, 9, 9, 4, 0, 9, 4, 4, 4, 9, 0, 0}, {5, 3});
  for (const DType dtype : {DType::uint8, DType::int64, DType::float32}) {
    expect_right(make_choppy_context(), random_frame(random, dtype, {5, 3}),
                 random_frame(random, dtype, {5, 3}), labels, {.radius = 2});
  }
}

TEST_P(FlowCosts, HaveTheSameBitsForEveryBudgetAndThreadCount) {
  Random random(3);
  const Array a = random.array(DType::float32, {150, 260});
  const Array b = random.array(DType::float32, {150, 260});
  for (float& value : a.elements<float>()) value = std::exp(30 * value);
  std::vector<i32> ids(a.size());
  for (i32& id : ids) id = random.chance(0.02) ? 1 : 0;
  const Array labels = array_of(ids, a.shape());
  expect_right(make_context(), a, b, labels, {.radius = 2});
  EXPECT_TRUE(same_bits(segment_costs(make_context(), a, b, labels, {.radius = 2}).costs,
                        segment_costs(make_choppy_context(), a, b, labels, {.radius = 2}).costs));
}

TEST_P(FlowCosts, KeepHugeAndSpecialValuesToTheirOwnCosts) {
  const Array labels = array_of<i32>({0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3}, {1, 12});
  constexpr f32 nan = std::numeric_limits<f32>::quiet_NaN();
  const auto expect_kept = [&]<class T>(T tiny, T huge) {
    const auto row = [](const std::vector<T>& values) { return array_of(values, {1, 12}); };
    expect_right(make_context(), row({tiny, 0, 0, 0, huge, 0, 1, 2, 3, infinity, 4, 5}),
                 row({0, 3 * tiny, 0, 0, 0, 7, nan, 1, 1, 1, infinity, 1}), labels, {.radius = 1});
  };
  expect_kept(1e-37F, 3e38F);
  if (takes(make_context(), DType::float64)) expect_kept(1e-310, 1e300);
  // This difference is beyond float32.
  expect_right(make_context(), array_of<f32>({3e38F, 1e-37F}, {1, 2}), array_of<f32>({-3e38F, 0}, {1, 2}),
               array_of<i32>({0, 1}, {1, 2}), {.radius = 1});
}

TEST_P(FlowCosts, AreExactUpToInt64AndAnErrorBeyond) {
  constexpr i64 most = std::numeric_limits<i64>::max();
  const Context context = make_context();
  const auto cost_of = [&](const std::vector<i64>& a, i64 b, const View& out) {
    const Dims shape{std::ssize(a), 1};
    segment_costs(context, array_of(a, shape), array_of(std::vector<i64>(a.size(), b), shape),
                  Array::zeros(DType::int32, shape), out, {.radius = 0});
  };
  const Array out = context.empty(DType::int64, {1, 1, 1});
  cost_of({most - 5, 5}, 0, out);
  EXPECT_EQ(values_of<i64>(out), std::vector{most});
  EXPECT_TRUE(throws<ValueError>([&] { cost_of({most - 5, 6}, 0, out); }, {"overflows int64"}));
  // Sums that wrap right round: in one tile, and across many.
  EXPECT_TRUE(throws<ValueError>([&] { cost_of({most, most}, -1, out); }));
  EXPECT_TRUE(throws<ValueError>([&] { cost_of(std::vector<i64>(4096, i64{1} << 52), 0, out); }));
  EXPECT_EQ(values_of<i64>(out), std::vector{most});
}

TEST_P(FlowCosts, TakePreparedLabelsAndAnyOutputLayout) {
  Random random(4);
  const Context context = make_context();
  const Array a = random.array(DType::uint8, {20, 41});
  const Array b = random.array(DType::uint8, {20, 41});
  const Array labels = random_labels(random, 20, 41);
  const SegmentCosts expected = segment_costs(context, a, b, labels);
  const Array out = scattered(context, random.array(DType::int64, expected.costs.shape()), random);
  const Labels prepared(context, labels);
  segment_costs(context, a, b, prepared, out, {});
  const Array ids = segment_costs(context, a, b, prepared).ids;
  EXPECT_TRUE(same_bits(ids, expected.ids));
  EXPECT_NE(ids.base(), prepared.ids().base());
  EXPECT_TRUE(same_bits(out, expected.costs));
}

TEST_P(FlowCosts, LargeFramesPassThirtyTwoBits) {
  // The frames overlap in pages of zeros, which take no memory until they are written.
  const Dims shape{2050, 2048, 1024};
  const std::shared_ptr<void> memory(std::calloc(shape[0] * shape[1], shape[2]), std::free);
  const View both = View::host(static_cast<u8*>(memory.get()), shape);
  const View frame = both.sliced(0, 0, shape[0] - 1);
  const View other = both.sliced(0, 1, shape[0]);
  const Array labels = Array::zeros(DType::uint8, {shape[0] - 1, shape[1]});
  both.data<u8>()[0] = 3;
  both.data<u8>()[both.size() - 1] = 5;
  labels.data<u8>()[labels.size() - 1] = 1;
  EXPECT_EQ(values_of<i64>(segment_costs(make_context(), frame, other, labels, {.radius = 0}).costs),
            (std::vector<i64>{3, 5}));
}

TEST_P(FlowCosts, RefuseBadArgumentsByName) {
  const Array frame = Array::zeros(DType::uint8, {40, 60});
  Array labels(DType::int32, {40, 60});
  std::iota(labels.data<i32>(), labels.data<i32>() + labels.size(), 0);
  const auto call = [&](const View& a, const View& b, const View& ids, SegmentCostsOptions options = {}) {
    return [=] { segment_costs(make_context(), a, b, ids, options); };
  };
  const View line = frame.indexed(0, 0);
  const View nothing = frame.sliced(0, 0, 0);
  EXPECT_TRUE(throws<ValueError>(call(frame, frame.sliced(1, 0, 59), labels), {"(40, 60)", "(40, 59)"}));
  EXPECT_TRUE(throws<ValueError>(call(frame, frame, labels.transposed({1, 0})), {"labels", "(60, 40)"}));
  EXPECT_TRUE(throws<ValueError>(call(line, line, line), {"[y, x]"}));
  EXPECT_TRUE(throws<ValueError>(call(nothing, nothing, nothing), {"at least one pixel"}));
  EXPECT_TRUE(throws<TypeError>(call(frame, labels, labels), {"uint8", "int32"}));
  EXPECT_TRUE(throws<ValueError>(call(frame, frame, labels, {.radius = -1}), {"radius", "-1"}));
  EXPECT_TRUE(throws<ValueError>(call(frame, frame, labels, {.radius = 8000}), {"radius 8000", "memory"}));
  EXPECT_TRUE(throws<ValueError>(call(frame, frame, labels, {.radius = i64{1} << 62}), {"radius", "memory"}));
  EXPECT_TRUE(throws<ValueError>(call(frame, frame, labels, {.border = -1}), {"border", "-1"}));
  EXPECT_TRUE(
      throws<ValueError>(call(frame, frame, labels, {.border = 20}), {"border 20", "leaves nothing"}));
  EXPECT_TRUE(
      throws<TypeError>([&] { segment_costs(make_context(), frame, frame, labels, labels, {}); }, {"out"}));
}

TEST_P(FlowCosts, MatchTheRecordedValuesOfRubberWhale) {
  VOXPACE_DATA_FILE(table, "flow/RubberWhale/segment_sad.csv");
  const auto read = [&](const char* name) { return io::read_image(table.parent_path() / name).data; };
  const SegmentCosts found =
      segment_costs(make_context(), read("frame10.png"), read("frame11.png"), read("slic10.png"));
  const auto costs = values_of<i64>(found.costs);
  EXPECT_EQ(std::reduce(costs.begin(), costs.end()), 2207433909);

  std::ifstream rows(table);
  std::string row;
  std::getline(rows, row);
  auto window = costs.begin();
  for (const i64 id : values_of<i64>(found.ids)) {
    const auto least = std::min_element(window, window + 225);
    std::string expected;
    for (const i64 value : {(least - window) / 15 - 7, (least - window) % 15 - 7, *least, window[112],
                            std::reduce(window, window + 225), std::count(window, window + 225, *least)})
      expected += ',' + std::to_string(value);
    rows >> row;
    ASSERT_TRUE(row.starts_with(std::to_string(id) + ',') && row.ends_with(expected)) << row << expected;
    window += 225;
  }
  EXPECT_FALSE(rows >> row);
}

}  // namespace
}  // namespace voxpace::test
