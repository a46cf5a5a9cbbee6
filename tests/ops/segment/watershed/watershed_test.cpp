#include "voxpace/watershed.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <queue>
#include <tuple>

#include "core/shape.hpp"
#include "support/arrays.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(Watershed);

/// Holds every value of every element type.
using Exact = long double;

std::vector<i64> neighbours_of(i64 index, const Dims& shape, const WatershedOptions& options) {
  const Dims strides = dense_strides(shape);
  std::vector<std::pair<i64, int>> found{{index, 0}};
  for (const i64 each : checked_axes(options.axes, shape.size())) {
    const auto axis = static_cast<int>(each);
    const i64 at = index / strides[axis] % shape[axis];
    for (const auto& [other, moves] : std::vector(found)) {
      if (moves == options.connectivity) continue;
      if (at > 0) found.emplace_back(other - strides[axis], moves + 1);
      if (at + 1 < shape[axis]) found.emplace_back(other + strides[axis], moves + 1);
    }
  }
  std::vector<i64> indices;
  for (std::size_t i = 1; i < found.size(); ++i) indices.push_back(found[i].first);
  return indices;
}

/// One queue for the whole image.
std::vector<i64> reference(const View& image, const View& markers, const WatershedOptions& options) {
  std::vector<Exact> levels = values_of<Exact>(image);
  std::vector<i64> labels = values_of<i64>(markers);
  const std::vector<f64> mask =
      options.mask ? values_of<f64>(*options.mask) : std::vector(labels.size(), 1.0);
  const auto is_open = [&](i64 i) { return mask[i] != 0 && !std::isnan(levels[i]); };
  using Entry = std::tuple<Exact, i64, i64>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
  for (i64 i = 0; i < image.size(); ++i) {
    if (image.dtype() == DType::boolean) levels[i] = std::min<Exact>(levels[i], 1);
    if (options.descending) levels[i] = -levels[i];
    if (!is_open(i)) labels[i] = 0;
    if (labels[i] != 0) queue.emplace(levels[i], 0, i);
  }
  while (!queue.empty()) {
    const auto [level, steps, index] = queue.top();
    queue.pop();
    for (const i64 other : neighbours_of(index, image.shape(), options)) {
      if (!is_open(other) || labels[other] != 0) continue;
      labels[other] = labels[index];
      queue.push(levels[other] > level ? Entry{levels[other], 0, other} : Entry{level, steps + 1, other});
    }
  }
  return labels;
}

/// Few levels, and so many ties, with each type's extremes among them.
Array terraces(Random& random, DType dtype, const Dims& shape) {
  const Array image(dtype, shape);
  const i64 kinds = random.between(1, 11);
  visit_dtype(dtype, [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    const std::array<T, 11> levels{0,
                                   T(-0.0),
                                   2,
                                   T(-1),
                                   1,
                                   Limits::max(),
                                   Limits::lowest(),
                                   T(-3),
                                   Limits::infinity(),
                                   T(-Limits::infinity()),
                                   Limits::quiet_NaN()};
    std::generate_n(image.data<T>(), image.size(), [&] { return levels[random.between(0, kinds - 1)]; });
  });
  return image;
}

Array sprinkled(Random& random, DType dtype, const Dims& shape, double density) {
  const Array values(dtype, shape);
  visit_dtype(dtype, [&]<class T>(T) {
    std::generate_n(values.data<T>(), values.size(),
                    [&] { return static_cast<T>(random.chance(density) ? random.between(-9, 120) : 0); });
  });
  return values;
}

void expect_as_reference(const Context& context, Random& random, DType dtype, DType label_dtype,
                         const Dims& shape, WatershedOptions options) {
  const Array image = random.chance(0.6) ? terraces(random, dtype, shape) : random.array(dtype, shape);
  const double density = random.pick({0.2, 0.01, 3.0 / static_cast<double>(image.size())});
  const Array markers = sprinkled(random, label_dtype, shape, density);
  options.descending = random.chance(0.5);
  if (random.chance(0.5))
    options.mask = sprinkled(random, random.pick({DType::boolean, DType::float32}), shape, 0.8);
  const Array found = watershed(context, scattered(context, image, random), markers, options);
  EXPECT_EQ(found.dtype(), label_dtype);
  EXPECT_TRUE(values_of<i64>(found) == reference(image, markers, options)) << dtype << shape;
}

TEST_P(Watershed, TinyImagesOfSeveralTilesEqualTheReference) {
  Random random(3);
  expect_as_reference(make_context(), random, DType::float32, DType::int32, {70, 18}, {});
}

TEST_P(Watershed, PicturesAndVolumesEqualTheReference) {
  const Context context = make_context();
  const i64 side = runs_kernels() ? 100 : 280;
  for_seeds(3, [&](Random& random) {
    expect_as_reference(context, random, DType::float32, DType::int32, {side, side + 43}, {});
    expect_as_reference(context, random, DType::uint8, DType::int64, {side + 30, side}, {.connectivity = 2});
    expect_as_reference(context, random, DType::float64, DType::uint16, {side / 8, 19, side / 3 + 1},
                        {.connectivity = 3});
  });
}

TEST_P(Watershed, AnyTypeRankAndAxesEqualTheReference) {
  const Context context = make_context();
  for_seeds(runs_kernels() ? 4 : 300, [&](Random& random) {
    const Dims shape = random.shape(static_cast<int>(random.between(0, 6)), 6000);
    Dims axes;
    for (int axis = shape.size() - 1; axis >= 0; --axis) {
      if (random.chance(0.8)) axes.push_back(axis);
    }
    const i64 connectivity = random.between(1, std::max(axes.size(), 1));
    expect_as_reference(context, random, all_dtypes[random.between(0, all_dtypes.size() - 1)],
                        random.pick({DType::int8, DType::uint16, DType::int32, DType::uint64}), shape,
                        {.connectivity = connectivity, .axes = axes});
  });
}

TEST_P(Watershed, SplitsAPlateauDownTheMiddle) {
  const Array found = watershed(make_context(), Array::zeros(DType::float32, {2, 7}),
                                array_of<i32>({5, 0, 0, 0, 0, 0, 9, 5, 0, 0, 0, 0, 0, 9}, {2, 7}));
  EXPECT_EQ(values_of<i32>(found), (std::vector{5, 5, 5, 5, 9, 9, 9, 5, 5, 5, 5, 9, 9, 9}));
}

TEST_P(Watershed, FollowsAWindingPathInTheSmallestLaunches) {
  const Dims shape{41, 300};
  const Array path = Array::zeros(DType::boolean, shape);
  for (i64 y = 0; y < shape[0]; ++y) {
    for (i64 x = 0; x < shape[1]; ++x)
      path.data<u8>()[y * shape[1] + x] = y % 2 == 0 || x == (y % 4 == 1 ? shape[1] - 1 : 0) ? 1 : 0;
  }
  const Array flat = Array::zeros(DType::float32, shape);
  const Array markers = Array::zeros(DType::int32, shape);
  markers.elements<i32>().front() = 1;
  markers.elements<i32>().back() = 2;
  EXPECT_EQ(values_of<i64>(watershed(make_choppy_context(), flat, markers, {.mask = path})),
            reference(flat, markers, {.mask = path}));
}

TEST_P(Watershed, BroadcastsItsMask) {
  Random random(9);
  const Dims shape{3, 20, 30};
  const Array image = sprinkled(random, DType::float32, shape, 0.5);
  const Array markers = sprinkled(random, DType::int32, shape, 0.02);
  const Array mask = sprinkled(random, DType::boolean, {20, 30}, 0.8);
  const View repeated = mask.with_layout(DType::boolean, shape, {0, 30, 1});
  EXPECT_EQ(values_of<i64>(watershed(make_context(), image, markers, {.mask = mask})),
            reference(image, markers, {.mask = repeated}));
}

TEST(WatershedArguments, AreChecked) {
  const Array image = Array::zeros(DType::float32, {3, 4});
  const Array markers = Array::zeros(DType::int32, {3, 4});
  const Array other = Array::zeros(DType::int32, {4, 3});
  const Context context;
  EXPECT_TRUE(throws<ValueError>([&] { watershed(context, image, other); }, {"markers", "(4, 3)"}));
  EXPECT_TRUE(throws<ValueError>([&] { watershed(context, image, markers, {.mask = other}); }, {"mask"}));
  EXPECT_TRUE(throws<TypeError>([&] { watershed(context, image, image); }, {"markers", "float32"}));
  EXPECT_TRUE(throws<ValueError>([&] { watershed(context, image, markers, {.connectivity = 3}); },
                                 {"connectivity", "3"}));
  const View huge = markers.with_layout(DType::int32, {1 << 16, 1 << 16}, {0, 0});
  EXPECT_TRUE(throws<ValueError>([&] { watershed(context, huge, huge); }, {"at most"}));
}

}  // namespace
}  // namespace voxpace::test
