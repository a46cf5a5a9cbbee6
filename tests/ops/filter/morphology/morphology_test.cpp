#include "voxpace/morphology.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/shape.hpp"
#include "ops/filter/morphology/reference.hpp"
#include "support/arrays.hpp"
#include "support/compiles_slowly.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(Morphology);

using enum BorderMode;
constexpr std::initializer_list<BorderMode> all_modes{reflect, mirror, nearest, wrap, constant};

enum class Shape : u8 { box, ball, footprint };

/// Samples of which about one in `rarity` stands out, so that the results of a large neighbourhood differ.
Array rare_extremes(Random& random, DType dtype, const Dims& shape, i64 rarity, bool is_maximum) {
  const Array samples = random.array(dtype, shape);
  visit_dtype(dtype, [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    const T highest = dtype == DType::boolean ? 1 : Limits::max();
    for (T& sample : std::span(samples.data<T>(), samples.size())) {
      if (sizeof(T) == 1 && !random.chance(2.0 / static_cast<double>(rarity)))
        sample = is_maximum ? Limits::lowest() : highest;
      if (Limits::has_quiet_NaN && random.chance(0.1 / static_cast<double>(rarity)))
        sample = Limits::quiet_NaN();
    }
  });
  return samples;
}

/// Fills in the lists that the reference needs, and compares with it.
void expect_plain_result(const Context& context, Random& random, DType dtype, const Dims& shape,
                         Neighbourhood options, i64 rarity) {
  const Dims axes = checked_axes(options.axes, shape.size());
  const auto count = static_cast<std::size_t>(axes.size());
  const auto one_each = [&](auto& list) {
    if (list.size() == 1) list.resize(count, list.front());
  };
  one_each(options.size), one_each(options.radius), one_each(options.mode), one_each(options.origin);
  one_each(options.spacing);
  const bool is_maximum = random.chance(0.5);
  const Array input = rare_extremes(random, dtype, shape, rarity, is_maximum);
  const View given = random.chance(0.3) ? scattered(Context({.device = "cpu"}), input, random) : input;
  EXPECT_TRUE(same_bits(
      is_maximum ? maximum_filter(context, given, options) : minimum_filter(context, given, options),
      plain_extremes(input, options, is_maximum)))
      << dtype << " " << shape << ", axes " << axes;
}

Array random_footprint(Random& random, const Dims& shape, double density) {
  const Array footprint(DType::boolean, shape);
  for (bool& element : footprint.elements<bool>()) element = random.chance(density);
  footprint.elements<bool>()[random.between(0, footprint.size() - 1)] = true;
  return footprint;
}

/// Any axes, borders and origins. Windows are often longer than the array.
void expect_random_case(const Context& context, Random& random, DType dtype, Shape kind) {
  const Dims shape =
      random.shape(static_cast<int>(random.between(1, 5)), random.pick<i64>({30, 1000, 20000}));
  Dims axes;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (random.chance(0.75) || (axes.empty() && axis + 1 == shape.size())) axes.push_back(axis);
  }
  if (random.chance(0.2)) std::ranges::reverse(axes);
  const auto longest = static_cast<i64>(std::pow(kind == Shape::box ? 2000 : 200, 1.0 / axes.size()));
  const bool is_plain = random.chance(0.4);
  Neighbourhood options{
      .mode = {}, .cval = random.pick({0.0, 1.0}), .origin = {}, .axes = axes, .spacing = {}};
  Dims extents;
  for (int i = 0; i < axes.size(); ++i) {
    const i64 reach = random.between(0, std::min<i64>(longest / 2, 40));
    extents.push_back(2 * reach + (kind == Shape::ball ? 1 : random.between(1, 2)));
    options.spacing.push_back(random.pick({0.5, 1.0, 2.0}));
    if (kind == Shape::ball)
      options.radius.push_back((static_cast<double>(reach) + 0.37) * options.spacing[i]);
    if (kind == Shape::box) options.size.push_back(extents[i]);
    options.mode.push_back(is_plain && i > 0 ? options.mode[0] : random.pick(all_modes));
    options.origin.push_back(is_plain ? 0 : random.between(-(extents[i] / 2), (extents[i] - 1) / 2));
  }
  if (kind == Shape::footprint)
    options.footprint = random_footprint(random, extents, random.pick({0.2, 0.9}));
  expect_plain_result(context, random, dtype, shape, options,
                      std::min(element_count(extents), element_count(shape)));
}

TEST_P(Morphology, BoxesAgreeWithAPlainLoop) {
  const Context context = make_context();
  for_seeds(compiles_slowly(context) ? 60 : 200, [&](Random& random) {
    const DType dtype = compiles_slowly(context)
                            ? random.pick({DType::boolean, DType::int8, DType::float32, DType::float64})
                            : all_dtypes.at(random.between(0, all_dtypes.size() - 1));
    expect_random_case(context, random, dtype, Shape::box);
  });
}

TEST_P(Morphology, BallsAndFootprintsAgreeWithAPlainLoop) {
  const Context context = make_context();
  for_seeds(compiles_slowly(context) ? 60 : 200, [&](Random& random) {
    DType dtype = all_dtypes.at(random.between(0, all_dtypes.size() - 1));
    if (compiles_slowly(context)) dtype = random.pick({DType::boolean, DType::uint16, DType::int16});
    expect_random_case(context, random, dtype, random.pick({Shape::ball, Shape::footprint}));
  });
}

TEST_P(Morphology, TinyArraysTakeEveryKernel) {
  const Context context = make_context();
  Random random(1);
  expect_plain_result(context, random, DType::float32, {3, 5, 12}, {.size = {3}}, 27);
  expect_plain_result(context, random, DType::float32, {3, 5, 11}, {.size = {3}}, 27);
  expect_plain_result(context, random, DType::float32, {30, 18}, {.size = {18, 1}}, 18);
  expect_plain_result(context, random, DType::boolean, {4, 150}, {.size = {2, 7}, .mode = {wrap}}, 14);
  expect_plain_result(context, random, DType::uint16, {5, 21}, {.radius = {2}, .origin = {1}}, 13);
  expect_plain_result(context, random, DType::uint16, {5, 24}, {.radius = {2}}, 13);
  EXPECT_TRUE(same_bits(top_hat(context, array_of<f32>({1, 1, 4, 1, 2, 2, 2}), {.size = {3}}),
                        array_of<f32>({0, 0, 3, 0, 0, 0, 0})));
}

TEST_P(Morphology, TilesJoinWithoutSeams) {
  const Context context = make_context();
  Random random(2);
  for (const DType dtype : {DType::boolean, DType::uint8, DType::float32}) {
    const i64 width = dtype == DType::boolean ? 256 : 144;
    expect_plain_result(context, random, dtype, {2, 9, 70, width}, {.size = {3}, .axes = {1, 2, 3}}, 54);
    expect_plain_result(context, random, dtype, {150, 4 * width}, {.radius = {3}}, 29);
  }
  for (const BorderMode mode : {reflect, wrap}) {
    expect_plain_result(context, random, DType::float32, {300, 520}, {.size = {21, 6}, .mode = {mode}}, 126);
    expect_plain_result(context, random, DType::float32, {50, 60, 67}, {.size = {3}, .mode = {mode}}, 27);
    expect_plain_result(context, random, DType::uint16, {250, 301, 3},
                        {.radius = {2.5}, .mode = {mode}, .axes = {0, 1}}, 21);
  }
}

// A line has one extreme in place of noise, so that the right result is known without a search.
TEST_P(Morphology, WindowsTooLongForATileReachExactlyAsFarAsTheyShould) {
  const Context context = make_context();
  for_seeds(14, [&](Random& random) {
    const bool is_column = random.chance(0.5);
    const i64 cpu_factor = is_column ? 10 : 75;
    const i64 length = (is_column ? 2000 : 40000) * (runs_kernels() ? 1 : cpu_factor);
    const i64 size = random.between(length / 2, length);
    const i64 origin = random.pick({-(size / 2), i64{0}, random.between(0, size / 2 - 1)});
    const BorderMode mode = random.pick(all_modes);
    const i64 place = random.pick({i64{0}, random.between(0, length - 1), length - 2});
    const Array input = Array::zeros(DType::uint16, {length, is_column ? 32 : 1});
    input.indexed(0, place).data<u16>()[0] = 9;
    const Array result = maximum_filter(
        context, input, {.size = {size}, .mode = {mode}, .cval = 5, .origin = {origin}, .axes = {0}});

    std::vector<i64> images{place};
    if (mode == wrap) images = {place, place - length, place + length};
    if (mode == reflect) images = {place, -1 - place, 2 * length - 1 - place};
    if (mode == mirror) images = {place, -place, 2 * length - 2 - place};
    std::vector<u16> expected(length);
    for (i64 at = 0; at < length; ++at) {
      const i64 first = at - size / 2 - origin;
      if (mode == constant && (first < 0 || first + size > length)) expected[at] = 5;
      for (const i64 image : images) expected[at] = image >= first && image < first + size ? 9 : expected[at];
    }
    EXPECT_TRUE(same_bits(result.indexed(1, 0), array_of(expected)));
  });
}

TEST_P(Morphology, StencilsTooLargeForATileAreTakenInParts) {
  const Context context = make_context();
  Random random(3);
  expect_plain_result(context, random, DType::uint16, {30, 70},
                      {.footprint = random_footprint(random, {90, 100}, 0.3)}, 2000);
  expect_plain_result(context, random, DType::uint16, {40, 40, 40},
                      {.footprint = random_footprint(random, {120, 120, 120}, 3e-5), .mode = {wrap}}, 50);
  expect_plain_result(context, random, DType::boolean, {15, 16, 17}, {.radius = {9.5}, .mode = {mirror}},
                      3000);
}

TEST_P(Morphology, OpeningAndClosingMirrorTheNeighbourhoodForTheDilation) {
  const Context context = make_context();
  Random random(4);
  const Array image = random.array(DType::uint16, {40, 50});
  const Array corner = array_of<u8>({1, 1, 1, 1, 0, 0}, {2, 3});
  const Neighbourhood forwards{.footprint = corner};
  const Neighbourhood backwards{.footprint = corner.flipped(0).flipped(1), .origin = {-1, 0}};
  EXPECT_TRUE(same_bits(opening(context, image, forwards),
                        maximum_filter(context, minimum_filter(context, image, forwards), backwards)));
  EXPECT_TRUE(same_bits(closing(context, image, forwards),
                        minimum_filter(context, maximum_filter(context, image, backwards), forwards)));
}

TEST_P(Morphology, NanOfEitherSignBeatsInfinity) {
  constexpr f32 inf = std::numeric_limits<f32>::infinity();
  const Array line = array_of<f32>({-inf, NAN, inf, 0, inf, -NAN, -inf, -inf});
  EXPECT_TRUE(same_bits(maximum_filter(make_context(), line, {.size = {3}}),
                        array_of<f32>({NAN, NAN, NAN, inf, -NAN, -NAN, -NAN, -inf})));
  EXPECT_TRUE(same_bits(minimum_filter(make_context(), line, {.size = {3}}),
                        array_of<f32>({NAN, NAN, NAN, 0, -NAN, -NAN, -NAN, -inf})));
}

TEST_P(Morphology, HugeSizesAndRadiiGiveTheExtremeOfAll) {
  const Array image = array_of<f32>({3, 1, 4, 1, 5, 9}, {2, 3});
  const Array nines = array_of(std::vector<f32>(6, 9), {2, 3});
  for (const BorderMode mode : all_modes) {
    const i64 most = std::numeric_limits<i64>::max();
    EXPECT_TRUE(same_bits(maximum_filter(make_context(), image, {.size = {most}, .mode = {mode}}), nines));
    EXPECT_TRUE(
        same_bits(closing(make_context(), image, {.radius = {1e300}, .mode = {mode}, .cval = 9}), nines));
  }
}

TEST_P(Morphology, BoxesWhoseHalosWouldFillTheDeviceAreStreamedAxisByAxis) {
  if (!runs_kernels()) GTEST_SKIP() << "the CPU has no limit";
  Random random(5);
  for (const DType dtype : {DType::uint16, DType::boolean}) {
    const Array image = rare_extremes(random, dtype, {300, 400}, 20000, false);
    const Context cramped = make_context({.memory_limit = image.nbytes() / 2});
    const Neighbourhood box{.size = {120, 151}, .mode = {wrap, reflect}};
    EXPECT_TRUE(same_bits(minimum_filter(cramped, image, box), minimum_filter(Context(), image, box)));
    const Array in_place = Context().to_host(image);
    top_hat(cramped, in_place, in_place, box);
    EXPECT_TRUE(same_bits(in_place, top_hat(Context(), image, box)));
  }
}

TEST(MorphologyOptions, ABallWithTooManyChordsIsRefused) {
  const Array volume = Array::zeros(DType::uint8, {200, 200, 200});
  EXPECT_TRUE(
      throws<ValueError>([&] { opening(Context(), volume, {.radius = {150}}); }, {"radius", "too large"}));
}

TEST(MorphologyOptions, ACvalOutOfRangeIsRefusedUnlessItCannotWin) {
  const Array line = array_of<u8>({7, 255, 255});
  const Neighbourhood options{.size = {3}, .mode = {constant}, .cval = INFINITY};
  EXPECT_TRUE(same_bits(minimum_filter(Context(), line, options), array_of<u8>({7, 7, 255})));
  EXPECT_TRUE(throws<ValueError>([&] { maximum_filter(Context(), line, options); }, {"cval", "uint8"}));
}

}  // namespace
}  // namespace voxpace::test
