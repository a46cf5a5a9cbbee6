#include <algorithm>
#include <limits>

#include "support/arrays.hpp"
#include "support/devices.hpp"
#include "voxpace/flow.hpp"

namespace voxpace::test {
namespace {

VOXPACE_KERNEL_SUITE(FlowStreaming);

/// A little more than the table of ids.
constexpr i64 least_limit = 100 * KiB;

/// Blocks whose ids recur, and use the top bit.
Array block_labels(DType dtype, i64 height, i64 width, i64 side) {
  Array labels(DType::uint32, {height, width});
  for (i64 i = 0; i < labels.size(); ++i)
    labels.data<u32>()[i] = static_cast<u32>((i / width / side * 37 + i % width / side) % 251 * 17'000'000);
  return labels.sharing(labels.with_layout(dtype, labels.shape(), labels.strides()));
}

ContextOptions recording(std::vector<double>& reports, i64 limit) {
  return {.memory_limit = limit, .progress = [&reports](double done) {
            reports.push_back(done);
            return true;
          }};
}

void expect_orderly(const Context& context, const std::vector<double>& reports) {
  EXPECT_LE(context.last_run().peak_device_bytes, context.options().memory_limit.value_or(0));
  EXPECT_GT(context.last_run().launches, 0);
  EXPECT_TRUE(std::is_sorted(reports.begin(), reports.end()));
  EXPECT_EQ(std::count(reports.begin(), reports.end(), 1.0), 1);
}

/// Integer costs are far too small here for this to excuse any difference.
void expect_same_to_rounding(const View& found, const View& expected) {
  ASSERT_EQ(found.dtype(), expected.dtype());
  ASSERT_EQ(found.shape(), expected.shape());
  const auto costs = values_of<double>(found);
  const auto right = values_of<double>(expected);
  for (std::size_t i = 0; i < right.size(); ++i) ASSERT_NEAR(costs[i], right[i], 1e-12 * right[i]);
}

TEST_P(FlowStreaming, CostsAreTheSameForAnyMemoryLimit) {
  for_seeds(10, [&](Random& random) {
    const i64 height = random.pick({1, 9, 150, 3000});
    const i64 width = 20'000 / height;
    const Dims shape{height, width, random.between(1, 2)};
    const DType dtype = random.pick({DType::uint8, DType::float32});
    const Array a = scattered(Context(), random.array(dtype, shape), random);
    const Array b = scattered(Context(), random.array(dtype, shape), random);
    const Array ids = block_labels(random.pick({DType::int32, DType::uint32}), height, width, 13);
    const Labels prepared(random.chance(0.5) ? make_context() : Context(), ids);
    const LabelsRef labels = random.chance(0.3) ? LabelsRef(prepared) : LabelsRef(ids);
    const SegmentCostsOptions options{
        .radius = random.between(0, 4),
        .border = random.chance(0.5) ? 0 : random.between(0, (std::min(height, width) - 1) / 2)};
    const SegmentCosts expected = segment_costs(Context(), a, b, ids, options);

    std::vector<double> reports;
    const Context context = make_context(recording(reports, random.between(least_limit, 2 * least_limit)));
    const SegmentCosts found = segment_costs(context, a, b, labels, options);
    expect_orderly(context, reports);
    EXPECT_TRUE(same_bits(found.ids, expected.ids));
    expect_same_to_rounding(found.costs, expected.costs);

    const Array out = scattered(random.chance(0.5) ? make_context() : Context(),
                                Array::zeros(found.costs.dtype(), found.costs.shape()), random);
    segment_costs(context, a, b, labels, out, options);
    expect_same_to_rounding(out, expected.costs);
  });
}

TEST_P(FlowStreaming, AnOverflowBetweenSlabsOrACancelLeavesTheOutputAlone) {
  const Array a = Array::zeros(DType::int64, {200, 100});
  const Array b = Array::zeros(DType::int64, a.shape());
  const Array labels = Array::zeros(DType::int32, a.shape());
  const Array out = array_of<i64>({7}, {1, 1, 1});
  a.data<i64>()[0] = std::numeric_limits<i64>::max();
  a.data<i64>()[a.size() - 1] = 1;
  const auto call = [&](double stop) {
    const auto go_on = [stop](double done) { return done < stop; };
    segment_costs(make_context({.memory_limit = least_limit, .progress = go_on}), a, b, labels, out,
                  {.radius = 0});
  };
  EXPECT_TRUE(throws<ValueError>([&] { call(2); }, {"overflows int64"}));
  EXPECT_TRUE(throws<Cancelled>([&] { call(0.5); }));
  EXPECT_EQ(*out.data<i64>(), 7);
}

TEST_P(FlowStreaming, CostsThatCannotBeCutSmallEnoughAreRefused) {
  const Context context = make_context({.memory_limit = least_limit});
  const Array frame = Array::zeros(DType::uint8, {40, 40});
  const Array labels = block_labels(DType::int32, 40, 40, 4);
  EXPECT_TRUE(throws<OutOfMemory>([&] { segment_costs(context, frame, frame, labels, {.radius = 30}); },
                                  {"memory_limit"}));
  const Array on_device = context.to_device(frame);
  EXPECT_TRUE(
      throws<ValueError>([&] { segment_costs(context, on_device, on_device, labels, {.radius = 30}); },
                         {"radius 30", "memory"}));
}

TEST_P(FlowStreaming, TheFlowSearchesOnTheDeviceAndKeepsItsBits) {
  // The frames alone pass the limit, so every launch is a slab's. They are of five sizes.
  const Array scene = Random(1).array(DType::float32, {100, 412, 3});
  const View a = scene.sliced(1, 0, 400);
  const View b = scene.sliced(1, 12, 412);
  const Array labels = block_labels(DType::int32, 100, 400, 9);
  for (const bool has_labels : {false, true}) {
    const auto flow_on = [&](const Context& context) {
      return has_labels ? segment_flow(context, a, b, labels, {.border = 3}) : segment_flow(context, a, b);
    };
    std::vector<double> reports;
    const Context context = make_context(recording(reports, 4 * least_limit));
    const SegmentFlow found = flow_on(context);
    expect_orderly(context, reports);
    const SegmentFlow whole = flow_on(make_context());
    EXPECT_TRUE(same_bits(found.field, whole.field));
    EXPECT_TRUE(same_bits(found.reliable, whole.reliable));
  }
}

TEST_P(FlowStreaming, AFlowThatRunsOutOfRoomInItsLastSearchStartsAgain) {
  const Array scene = Random(1).array(DType::uint8, {100, 132});
  const View a = scene.sliced(1, 0, 130);
  const View b = scene.sliced(1, 2, 132);
  const Context roomy = make_context();
  const SegmentFlow whole = segment_flow(roomy, a, b, {.radius = 12});
  std::vector<double> reports;
  const Context context = make_context(recording(reports, roomy.last_run().peak_device_bytes * 2 / 3));
  EXPECT_TRUE(same_bits(segment_flow(context, a, b, {.radius = 12}).field, whole.field));
  expect_orderly(context, reports);
}

}  // namespace
}  // namespace voxpace::test
