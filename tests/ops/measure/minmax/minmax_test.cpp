#include "voxpace/minmax.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/shape.hpp"
#include "support/arrays.hpp"
#include "support/devices.hpp"
#include "support/features.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(MinMax);

constexpr float nan = std::numeric_limits<float>::quiet_NaN();
constexpr float infinity = std::numeric_limits<float>::infinity();

/// The first position of a line's extreme, by a plain loop.
template <class T>
i64 first_extreme(const T* line, i64 length, NanPolicy policy, bool greatest) {
  i64 best = -1;
  for (i64 i = 0; i < length; ++i) {
    if (line[i] != line[i]) {
      if (policy == NanPolicy::propagate) return i;
    } else if (best < 0 || (greatest ? line[i] > line[best] : line[i] < line[best])) {
      best = i;
    }
  }
  return best;
}

Extremes reference(const View& input, const MinMaxOptions& options) {
  Dims reduced = checked_axes(options.axes, input.rank());
  std::sort(reduced.begin(), reduced.end());
  Dims order;
  Dims shape;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (std::count(reduced.begin(), reduced.end(), axis) > 0) continue;
    order.push_back(axis);
    shape.push_back(input.shape()[axis]);
  }
  for (const i64 axis : reduced) order.push_back(axis);
  const Array lines = Context().to_host(input.transposed(order));

  Extremes found{
      {input.dtype(), shape}, {input.dtype(), shape}, {DType::int64, shape}, {DType::int64, shape}};
  const i64 length = input.size() / found.min.size();
  visit_dtype(input.dtype(), [&]<class T>(T) {
    for (i64 i = 0; i < found.min.size(); ++i) {
      const T* line = lines.data<T>() + i * length;
      const i64 low = found.argmin.data<i64>()[i] = first_extreme(line, length, options.nan, false);
      const i64 high = found.argmax.data<i64>()[i] = first_extreme(line, length, options.nan, true);
      found.min.data<T>()[i] = line[std::max<i64>(low, 0)];
      found.max.data<T>()[i] = line[std::max<i64>(high, 0)];
    }
  });
  return found;
}

void expect_same(const Extremes& actual, const Extremes& expected, bool positions) {
  EXPECT_TRUE(same_bits(actual.min, expected.min));
  EXPECT_TRUE(same_bits(actual.max, expected.max));
  if (!positions) return;
  EXPECT_TRUE(same_bits(actual.argmin, expected.argmin));
  EXPECT_TRUE(same_bits(actual.argmax, expected.argmax));
}

void expect_right(const Context& context, const View& input, const MinMaxOptions& options) {
  SCOPED_TRACE(testing::Message() << input.dtype() << input.shape() << " strides " << input.strides()
                                  << " axes " << checked_axes(options.axes, input.rank()));
  expect_same(minmax(context, input, options), reference(input, options), options.positions);
}

/// Random values, often with ties and with the extremes of the type, or NaN and infinities.
Array awkward_values(Random& random, DType dtype, const Dims& shape) {
  Array values = random.array(dtype, shape);
  if (dtype == DType::boolean) return values;
  visit_dtype(dtype, [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    const double share = random.pick({0.0, 0.001, 0.3, 1.0});
    const T first =
        Limits::has_infinity ? random.pick({Limits::quiet_NaN(), Limits::infinity()}) : Limits::max();
    const T second = random.pick({first, Limits::lowest(), static_cast<T>(1)});
    for (T& value : values.elements<T>()) {
      if (random.chance(share)) value = random.chance(0.5) ? first : second;
    }
  });
  return values;
}

Dims random_axes(Random& random, int rank) {
  Dims axes;
  for (int axis = rank - 1; axis >= 0; --axis) {
    if (random.chance(0.5)) axes.push_back(random.chance(0.5) ? axis : axis - rank);
  }
  return axes;
}

TEST_P(MinMax, MatchesTheReferenceForAnyShapeLayoutAndBudget) {
  // Each type, policy and choice of positions is a kernel variant, so a few stand for the rest here.
  for_seeds(300, [&](Random& random) {
    const Context context = random.chance(0.3) ? make_choppy_context() : make_context();
    const DType dtype = random.pick({DType::uint8, DType::int16, DType::float32});
    const Dims shape =
        random.shape(static_cast<int>(random.between(0, 5)), random.pick({500, 60'000, 400'000}));
    const MinMaxOptions options{random_axes(random, shape.size()),
                                random.pick({NanPolicy::propagate, NanPolicy::omit}), random.chance(0.5)};
    expect_right(context, scattered(context, awkward_values(random, dtype, shape), random), options);
  });
}

TEST_P(MinMax, TakesEveryElementType) {
  const Context context = make_context();
  Random random(1);
  for (const DType dtype : dtypes_for(make_context())) {
    const Array values = context.to_device(awkward_values(random, dtype, {130, 96}));
    const bool positions = size_of(dtype) == 8 || dtype == DType::int8;
    for (const int axis : {0, 1}) expect_right(context, values, {.axes = {axis}, .positions = positions});
  }
}

TEST_P(MinMax, TinyLinesOfEveryKind) {
  const Context context = make_context();
  Random random(2);
  for (const DType dtype : {DType::uint8, DType::float32}) {
    const Array values = context.to_device(awkward_values(random, dtype, {3, 37, 48}));
    const MinMaxOptions options{.nan = NanPolicy::omit, .positions = dtype == DType::float32};
    for (const Dims& axes : {Dims{2}, Dims{1}, Dims{0, 2}, Dims{0, 1, 2}}) {
      expect_right(context, values, {axes, options.nan, options.positions});
      expect_right(context, values.sliced(2, 1, 46), {axes, options.nan, options.positions});
    }
  }
}

TEST_P(MinMax, TinyNarrowElementsKeepTheirPositions) {
  const Context context = make_context();
  Random random(8);
  const Array values = context.to_device(awkward_values(random, DType::int16, {37, 48}));
  for (const int axis : {0, 1}) expect_right(context, values, {.axes = {axis}, .positions = true});
}

TEST_P(MinMax, LargeRowsOfBytesKeepTheirPositions) {
  // So large an array would be read in chunks with more positions than fit beside a byte.
  const Array values = Array::zeros(DType::uint8, {160 * MiB});
  for (const i64 at : {70'001, 70'002, 100'000'000}) values.data<u8>()[at] = 9;
  const Extremes found = minmax(make_context(), values, {.positions = true});
  EXPECT_EQ(*found.argmin.data<i64>(), 0);
  EXPECT_EQ(*found.argmax.data<i64>(), 70'001);
}

TEST_P(MinMax, ReducesTheChannelsOfPixels) {
  const Context context = make_context();
  Random random(9);
  for (const DType dtype : {DType::uint8, DType::float32}) {
    for (const i64 channels : {2, 3, 4}) {
      const Array pixels = awkward_values(random, dtype, {2200, channels});
      const MinMaxOptions options{.axes = {1}, .nan = NanPolicy::omit, .positions = dtype == DType::float32};
      expect_right(context, pixels, options);
      expect_right(context, pixels.sliced(1, 1, channels), options);
    }
  }
}

TEST_P(MinMax, HandlesEveryNarrowWidthAndStart) {
  const Context context = make_context();
  Random random(3);
  const Array storage = context.to_device(random.array(DType::uint8, {70 * 1100 + 16}));
  for (i64 width = 1; width <= 70; width += width < 20 ? 1 : 7) {
    for (const i64 start : {0, 1, 15}) {
      const View values = storage.sliced(0, start, start + 1099 * width).reshaped({1099, width});
      for (const int axis : {0, 1}) expect_right(context, values, {.axes = {axis}});
    }
  }
}

TEST_P(MinMax, ReadsSubBoxesOfPitchedRows) {
  const Context context = make_context();
  Random random(4);
  const Array storage = context.to_device(random.array(DType::int16, {700, 1024}));
  for (const i64 left : {0, 3, 8}) {
    const View box = storage.sliced(0, 1, 699).sliced(1, left, 1001);
    for (const Dims& axes : {Dims{0}, Dims{1}, Dims{0, 1}}) expect_right(context, box, {.axes = axes});
  }
}

TEST_P(MinMax, MergesManySlotsInSeveralLevels) {
  const Context context = make_context();
  Random random(5);
  const Array values = context.to_device(random.array(DType::float32, {30, 31, 29, 30, 2}));
  expect_right(context, values.sliced(1, 0, 30).sliced(2, 0, 28).sliced(3, 0, 29),
               {.axes = {0, 1, 2, 3}, .positions = true});
}

TEST_P(MinMax, ReadsBroadcastArrays) {
  const Array row = array_of<float>({3, 1, 4, 1, 5});
  const View repeated = row.with_layout(DType::float32, {1000, 5}, {0, 4});
  for (const int axis : {0, 1}) expect_right(make_context(), repeated, {.axes = {axis}, .positions = true});
}

TEST_P(MinMax, NanSpoilsOrIsOmittedInAnyOrder) {
  const Context context = make_context();
  std::array order{0, 1, 2};
  do {
    const std::array pool{1.0F, nan, 3.0F};
    const Array values = array_of<float>({pool[order[0]], pool[order[1]], pool[order[2]]});
    const Extremes spoilt = minmax(context, values);
    EXPECT_TRUE(std::isnan(*spoilt.min.data<float>()) && std::isnan(*spoilt.max.data<float>()));
    const Extremes omitted = minmax(context, values, {.nan = NanPolicy::omit});
    EXPECT_EQ(*omitted.min.data<float>(), 1);
    EXPECT_EQ(*omitted.max.data<float>(), 3);
  } while (std::next_permutation(order.begin(), order.end()));
}

TEST_P(MinMax, OmittingEverythingGivesNanAndNoPosition) {
  const Array values = array_of<float>({nan, nan, nan, infinity}, {2, 2});
  const Extremes found =
      minmax(make_context(), values, {.axes = {1}, .nan = NanPolicy::omit, .positions = true});
  EXPECT_TRUE(std::isnan(found.min.data<float>()[0]));
  EXPECT_EQ(found.min.data<float>()[1], infinity);
  EXPECT_EQ(values_of<i64>(found.argmin), (std::vector<i64>{-1, 1}));
}

TEST_P(MinMax, ZerosOfEitherSignTie) {
  const Extremes found = minmax(make_context(), array_of<float>({0.0F, -0.0F, 0.0F}), {.positions = true});
  EXPECT_EQ(*found.argmin.data<i64>(), 0);
  EXPECT_EQ(*found.argmax.data<i64>(), 0);
}

TEST_P(MinMax, EveryByteOfABoolButZeroIsTrue) {
  const Array bytes = Array::zeros(DType::uint8, {200, 200});
  const Array ones = Array::zeros(DType::boolean, bytes.shape());
  Random random(6);
  for (i64 i = 0; i < bytes.size(); ++i) {
    if (i % 200 < 70 && i > 200) continue;
    bytes.data<u8>()[i] = static_cast<u8>(random.between(1, 255));
    ones.data<u8>()[i] = 1;
  }
  const View truths = bytes.with_layout(DType::boolean, bytes.shape(), bytes.strides());
  for (const int axis : {0, 1}) {
    for (const bool positions : {false, true}) {
      const MinMaxOptions options{.axes = {axis}, .positions = positions};
      expect_same(minmax(make_context(), truths, options), reference(ones, options), positions);
    }
  }
}

TEST_P(MinMax, MergedChunksEqualTheWhole) {
  for_seeds(20, [&](Random& random) {
    const Context context = make_context();
    const Array values = awkward_values(random, DType::float32, {6, 50, 9});
    const MinMaxOptions options{{1, 2}, random.pick({NanPolicy::propagate, NanPolicy::omit}), true};
    const i64 cut = random.between(1, 8);
    const Extremes a = minmax_partial(context, values.sliced(2, 0, cut), {0, 0, 0}, values.shape(), options);
    const Extremes b =
        minmax_partial(context, values.sliced(2, cut, 9), {0, 0, cut}, values.shape(), options);
    expect_same(minmax_merge(context, b, a, options.nan), reference(values, options), true);
  });
}

TEST_P(MinMax, StreamsHostArraysWithinAnyMemoryLimit) {
  for_seeds(40, [&](Random& random) {
    const DType dtype = random.pick({DType::uint8, DType::float32});
    const Array values =
        awkward_values(random, dtype, random.shape(static_cast<int>(random.between(1, 4)), 50'000));
    const i64 limit = 200 + values.nbytes() / random.pick({1, 2, 5});
    const Context context = make_context({.memory_limit = limit});
    expect_right(context, scattered(Context(), values, random),
                 {random_axes(random, values.rank()), NanPolicy::omit, true});
    EXPECT_LE(context.last_run().peak_device_bytes, limit);
  });
}

TEST_P(MinMax, RefusesBadArguments) {
  const Context context = make_context();
  const Array values = Array::zeros(DType::float32, {3, 0});
  EXPECT_TRUE(throws<ValueError>([&] { minmax(context, values); }, {"axis 1", "(3, 0)", "empty"}));
  EXPECT_TRUE(throws<ValueError>([&] { minmax(context, values, {.axes = {2}}); }, {"axis 2"}));
  EXPECT_TRUE(throws<ValueError>([&] { minmax(context, values, {.axes = {0, -2}}); }, {"twice"}));
  EXPECT_EQ(minmax(context, values, {.axes = {0}}).min.shape(), Dims{0});

  const Array line = array_of<float>({1, 2});
  const Array wrong(DType::int32, {});
  EXPECT_TRUE(throws<TypeError>([&] { minmax(context, line, {wrong, wrong}, {}); }, {"out.min", "int32"}));
}

TEST_P(MinMax, LargePositionsPassThirtyTwoBits) {
  const Context context = make_context();
  const i64 count = (i64{1} << 32) + 1;
  const Array bytes = Array::zeros(DType::uint8, {count});
  bytes.data<u8>()[count - 1] = 1;
  const Extremes found = minmax(context, bytes, {.positions = true});
  EXPECT_EQ(*found.argmin.data<i64>(), 0);
  EXPECT_EQ(*found.argmax.data<i64>(), count - 1);
}

}  // namespace
}  // namespace voxpace::test
