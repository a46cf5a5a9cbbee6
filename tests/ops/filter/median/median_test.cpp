#include "voxpace/median.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "core/shape.hpp"
#include "ops/filter/median/network.hpp"
#include "support/arrays.hpp"
#include "support/compiles_slowly.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(Median);

constexpr f32 nan32 = std::numeric_limits<f32>::quiet_NaN();
constexpr f32 infinity32 = std::numeric_limits<f32>::infinity();

/// The sample that a position repeats, or -1 for cval.
i64 folded(i64 position, i64 length, BorderMode mode) {
  while (position < 0 || position >= length) {
    const bool is_before = position < 0;
    switch (mode) {
      case BorderMode::reflect: position = (is_before ? -1 : 2 * length - 1) - position; break;
      case BorderMode::mirror:
        position = length == 1 ? 0 : (is_before ? 0 : 2 * length - 2) - position;
        break;
      case BorderMode::wrap: position += is_before ? length : -length; break;
      case BorderMode::nearest: return is_before ? 0 : length - 1;
      default: return -1;
    }
  }
  return position;
}

/// Sorts every window of a dense array. The neighbourhood has a bool footprint, and a mode and origin for
/// each axis.
template <class T>
void sort_windows(const View& input, const View& out, const Neighbourhood& options) {
  const View footprint = options.footprint.value_or(View());
  const Dims strides = dense_strides(input.shape());
  // For each axis, the offsets of the samples that the windows cover.
  std::vector<std::vector<i64>> sources(input.rank());
  for (int axis = 0; axis < input.rank(); ++axis) {
    const i64 length = input.shape()[axis];
    const i64 before = footprint.shape()[axis] / 2 + options.origin[axis];
    for (i64 i = 0; i < length + footprint.shape()[axis]; ++i) {
      const i64 source = folded(i - before, length, options.mode[axis]);
      sources[axis].push_back(source < 0 ? -input.size() : source * strides[axis]);
    }
  }
  const auto coordinates = [](i64 index, Dims shape) {
    for (int axis = shape.size() - 1; axis >= 0; --axis)
      index /= std::exchange(shape[axis], index % shape[axis]);
    return shape;
  };
  std::vector<Dims> steps;
  for (i64 i = 0; i < footprint.size(); ++i) {
    if (footprint.data<const u8>()[i] != 0) steps.push_back(coordinates(i, footprint.shape()));
  }
  std::vector<T> window;
  for (i64 i = 0; i < input.size(); ++i) {
    const Dims place = coordinates(i, input.shape());
    window.clear();
    for (const Dims& step : steps) {
      i64 offset = 0;
      for (int axis = 0; axis < input.rank(); ++axis) offset += sources[axis][place[axis] + step[axis]];
      const T value = offset < 0 ? static_cast<T>(options.cval) : input.data<const T>()[offset];
      window.push_back(input.dtype() == DType::boolean ? static_cast<T>(value != 0) : value);
    }
    const bool has_nan = std::ranges::any_of(window, [](T value) { return std::isnan(value); });
    const auto middle = window.begin() + std::ssize(window) / 2;
    if (!has_nan) std::nth_element(window.begin(), middle, window.end());
    out.data<T>()[i] = has_nan ? std::numeric_limits<T>::quiet_NaN() : *middle;
  }
}

testing::AssertionResult is_right(const Context& context, const View& input, const Neighbourhood& options) {
  const Array expected(input.dtype(), input.shape());
  visit_dtype(input.dtype(), [&]<class T>(T) { sort_windows<T>(input, expected, options); });
  return same_bits(median_filter(context, input, options), expected)
         << " for " << input.dtype() << " " << input.shape() << " and a window of "
         << options.footprint.value_or(View()).shape();
}

/// With random borders and origins. `density` is the share of the box that is in it.
Neighbourhood random_window(Random& random, const Dims& extents, double density = 1) {
  const Array footprint(DType::boolean, extents);
  for (bool& is_in : footprint.elements<bool>()) is_in = random.chance(density);
  footprint.elements<bool>()[random.between(0, footprint.size() - 1)] = true;
  Neighbourhood options{.footprint = footprint, .mode = {}, .cval = 1, .origin = {}};
  for (const i64 extent : extents) {
    options.mode.push_back(random.pick({BorderMode::reflect, BorderMode::mirror, BorderMode::nearest,
                                        BorderMode::wrap, BorderMode::constant}));
    options.origin.push_back(random.between(-(extent / 2), (extent - 1) / 2));
  }
  return options;
}

/// Noise over the whole range or of a few levels. Floats may have infinities and NaN of either sign.
Array random_samples(Random& random, DType dtype, const Dims& shape) {
  const Array samples = random.array(dtype, shape);
  const i64 levels = random.pick({0, 0, 2, 50});
  visit_dtype(dtype, [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    T* values = samples.data<T>();
    for (i64 i = 0; i < samples.size() && levels > 0; ++i)
      values[i] = static_cast<T>(random.between(0, levels - 1));
    for (i64 left = random.pick({0, 3}); left > 0; --left) {
      const T odd =
          random.pick({Limits::max(), Limits::denorm_min(), Limits::infinity(), Limits::quiet_NaN()});
      values[random.between(0, samples.size() - 1)] =
          random.chance(0.5) || odd == 0 ? odd : static_cast<T>(-odd);
    }
  });
  return samples;
}

TEST(MedianNetwork, SelectsTheMedian) {
  // A network that is right for all inputs of 0 and 1 is right for any. The hardest have about as many of
  // each.
  Random random(1);
  for (int wires = 1; wires <= 256; ++wires) {
    const median_detail::Network network = median_detail::median_network(wires);
    const bool tries_all = wires <= 13;
    for (int trial = 0; trial < (tries_all ? 1 << wires : 100); ++trial) {
      std::vector<int> values(wires);
      for (int i = 0; i < wires; ++i) {
        values[i] = tries_all ? trial >> i & 1 : static_cast<int>(i >= wires / 2 + trial % 2);
        if (!tries_all) std::swap(values[i], values[random.between(0, i)]);
      }
      const bool expected = std::ranges::count(values, 0) <= wires / 2;
      for (const auto [low, high] : network) {
        if (values[low] > values[high]) std::swap(values[low], values[high]);
      }
      ASSERT_EQ(values[wires / 2] == 1, expected) << wires;
    }
  }
}

TEST_P(Median, KnownAnswers) {
  const Context context = make_context();
  const auto filtered = [&](const std::vector<f32>& values, const Neighbourhood& options) {
    return median_filter(context, array_of(values), options);
  };
  EXPECT_TRUE(same_bits(filtered({5, 1, 9, 3, 7}, {.size = {7}, .mode = {BorderMode::mirror}}),
                        array_of<f32>({3, 5, 3, 5, 3})));
  EXPECT_TRUE(
      same_bits(filtered({1, 2, nan32, 8, 9}, {.size = {3}}), array_of<f32>({1, nan32, nan32, nan32, 9})));
  EXPECT_TRUE(same_bits(filtered({4, 1, 3, 2}, {.size = {2}}), array_of<f32>({4, 4, 3, 3})));
  EXPECT_TRUE(same_bits(filtered({1, 2, 3}, {.size = {3}, .mode = {BorderMode::constant}, .cval = nan32}),
                        array_of<f32>({nan32, 2, nan32})));
  EXPECT_TRUE(same_bits(filtered({-infinity32, 0.0F, -0.0F, infinity32}, {.radius = {1}}),
                        array_of<f32>({-infinity32, -0.0F, 0.0F, infinity32})));
  EXPECT_TRUE(
      same_bits(median_filter(context, array_of<f32>({7}, {}), {.size = {3}}), array_of<f32>({7}, {})));
}

TEST_P(Median, MatchesSortingForRandomWindows) {
  const Context context = make_context();
  const int most_axes = compiles_slowly(context) ? 2 : 5;
  for_seeds(runs_kernels() ? 40 : 500, [&](Random& random) {
    const auto rank = static_cast<int>(random.between(1, most_axes));
    const i64 longest = std::array{150, 24, 8, 4, 3}[rank - 1];
    Dims extents;
    for (int axis = 0; axis < rank; ++axis)
      extents.push_back(random.chance(0.2) ? 1 : random.between(2, longest));
    const DType dtype = runs_kernels() ? random.pick({DType::int16, DType::float32})
                                       : all_dtypes[random.between(0, std::ssize(all_dtypes) - 1)];
    const Array input = random_samples(random, dtype, random.shape(rank, 2000));
    EXPECT_TRUE(is_right(context, input, random_window(random, extents, random.pick({1.0, 0.6}))));
  });
}

TEST_P(Median, TakesEveryTypeInSmallAndLargeWindows) {
  const Context context = make_context();
  Random random(2);
  for (const DType dtype : all_dtypes) {
    for (const Dims& extents : {Dims{3, 3}, Dims{19, 18}}) {
      const bool is_typical = dtype == DType::boolean || dtype == DType::int16 || is_float(dtype);
      if (compiles_slowly(context) && extents[0] == 3 && !is_typical) continue;
      Neighbourhood options = random_window(random, extents);
      options.mode[0] = BorderMode::constant;
      EXPECT_TRUE(is_right(context, random.array(dtype, {33, 70}), options));
      EXPECT_TRUE(is_right(context, random_samples(random, dtype, {33, 70}), options));
    }
  }
}

TEST_P(Median, TakesCommonWindowsInStacksAndColour) {
  const Context context = make_context();
  Random random(3);
  const auto check = [&](DType dtype, const Dims& shape, const Dims& extents) {
    EXPECT_TRUE(is_right(context, random_samples(random, dtype, shape), random_window(random, extents)));
  };
  check(DType::uint16, {150, 131}, {5, 5});
  check(DType::uint8, {70, 45, 3}, {3, 3, 1});
  check(DType::float32, {2, 5, 37, 66}, {1, 3, 3, 3});
  if (compiles_slowly(context)) return;
  check(DType::int16, {4, 3, 2, 20}, {3, 3, 1, 3});
  check(DType::float64, {1000}, {9});
}

TEST_P(Median, TakesOtherSmallWindowsInSeveralBlocks) {
  Random random(4);
  const Array input = random_samples(random, DType::float32, {530, 517});
  EXPECT_TRUE(is_right(make_context(), input, random_window(random, {4, 5}, 0.6)));
}

TEST_P(Median, TakesLargeWindowsInSeveralBlocks) {
  Random random(5);
  // Only a few samples of the wide box count, which keeps the reference quick.
  const Array input = random.array(DType::int64, {60, 70, 40});
  EXPECT_TRUE(is_right(make_context(), input, random_window(random, {33, 7, 30}, 0.006)));
  EXPECT_TRUE(
      is_right(make_context(), random.array(DType::uint16, {130, 150}), random_window(random, {19, 18})));
}

TEST_P(Median, TakesLargeBoxesOfBytes) {
  if (runs_kernels()) GTEST_SKIP() << "only the CPU has a method for them";
  Random random(9);
  const auto check = [&](const Array& input, const Dims& extents) {
    EXPECT_TRUE(is_right(make_context(), input, random_window(random, extents)));
  };
  check(random.array(DType::int8, {12, 1100, 3}), {10, 13, 1});
  // The counts reach their limits where all the samples are the same.
  for (const Dims& extents : {Dims{255, 255}, Dims{256, 30}}) {
    check(Array::zeros(DType::uint8, {3, 4}), extents);
    check(random.array(DType::uint8, {3, 4}), extents);
  }
}

TEST_P(Median, TakesTheLargestWindows) {
  const Context context = make_context();
  Random random(6);
  for (const Dims& extents : {Dims{512, 512}, Dims{1, largest_median_window}}) {
    Neighbourhood options = random_window(random, extents);
    // The reference folds a position one length at a time.
    options.mode[1] = BorderMode::nearest;
    EXPECT_TRUE(is_right(context, random.array(DType::uint16, {5, 7}), options));
  }
}

TEST_P(Median, RefusesALargerWindow) {
  const Context context = make_context();
  const Array input = Array::zeros(DType::uint8, {4, 4});
  EXPECT_TRUE(throws<ValueError>([&] { median_filter(context, input, {.size = {513, 512}}); },
                                 {"size", "(513, 512)", "262144"}));
  EXPECT_TRUE(
      throws<ValueError>([&] { median_filter(context, input, {.size = {i64{1} << 62}}); }, {"too large"}));
  EXPECT_TRUE(throws<ValueError>([&] { median_filter(context, input, {.radius = {1e300}}); }, {"too large"}));
}

TEST_P(Median, TinyNetworksAndSearches) {
  const Context context = make_context();
  Random random(7);
  const auto check = [&](DType dtype, const Dims& shape, const Dims& extents) {
    const Array input = random.array(dtype, shape);
    if (dtype == DType::float32) input.data<f32>()[0] = nan32;
    Neighbourhood options = random_window(random, extents);
    options.mode[0] = BorderMode::constant;
    EXPECT_TRUE(is_right(context, input, options));
  };
  check(DType::int16, {35, 66}, {3, 3});
  check(DType::float32, {10, 9}, {3, 3});
  check(DType::float32, {5, 40}, {2, 3});
  check(DType::uint8, {3, 4}, {19, 18});
  check(DType::uint8, {1, 2}, {180, 190});
}

TEST_P(Median, LargeVolumesAndImages) {
  const Context context = make_context();
  Random random(8);
  for (const DType dtype : {DType::uint16, DType::float32}) {
    EXPECT_TRUE(is_right(context, random.array(dtype, {61, 67, 71}), random_window(random, {5, 5, 5})));
    EXPECT_TRUE(is_right(context, random.array(dtype, {510, 530}), random_window(random, {7, 7})));
    for (const i64 size : {40, 70, 100, 150, 250})
      EXPECT_TRUE(is_right(context, random.array(dtype, {9, 40}), random_window(random, {size, size})));
  }
}

}  // namespace
}  // namespace voxpace::test
