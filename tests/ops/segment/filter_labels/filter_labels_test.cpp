#include "voxpace/filter_labels.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>

#include "core/shape.hpp"
#include "support/arrays.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(FilterLabels);

/// Holds every value of every element type.
using Exact = long double;

struct Expected {
  std::vector<Exact> labels;
  i64 count;
};

Expected reference(const View& input, const FilterLabelsOptions& options) {
  std::vector<Exact> ids = values_of<Exact>(input);
  if (input.dtype() == DType::boolean) std::ranges::replace_if(ids, [](Exact id) { return id != 0; }, 1);
  const Dims axes = checked_axes(options.axes, input.rank());
  struct Object {
    i64 size = 0;
    bool touches = false;
  };
  std::map<std::pair<Exact, i64>, Object> objects;
  std::vector<const Object*> object_at;
  for (i64 index = 0; index < input.size(); ++index) {
    i64 image = 0;
    bool touches = false;
    i64 rest = index;
    for (int axis = input.rank() - 1; axis >= 0; rest /= input.shape()[axis--]) {
      const i64 extent = input.shape()[axis];
      const bool is_in_image = std::ranges::count(axes, axis) > 0;
      if (!is_in_image) image = image * extent + rest % extent;
      touches = touches || (is_in_image && (rest % extent == 0 || rest % extent == extent - 1));
    }
    Object& object = objects[{ids[index], image}];
    object = {object.size + 1, object.touches || touches};
    object_at.push_back(&object);
  }

  const auto stays = [&](const Object& object) {
    return object.size >= options.min_size.value_or(0) &&
           object.size <= options.max_size.value_or(input.size()) &&
           !(options.clear_border && object.touches);
  };
  std::map<Exact, Exact> new_ids;
  for (const auto& [name, object] : objects) {
    if (name.first != 0 && stays(object))
      new_ids.emplace(name.first, options.relabel ? new_ids.size() + 1 : name.first);
  }
  for (std::size_t i = 0; i < ids.size(); ++i)
    ids[i] = ids[i] != 0 && stays(*object_at[i]) ? new_ids[ids[i]] : 0;
  return {ids, std::ssize(new_ids)};
}

void expect_right(const Context& context, const View& labels, const FilterLabelsOptions& options) {
  const Expected expected = reference(labels, options);
  const FilteredLabels found = filter_labels(context, labels, options);
  EXPECT_EQ(found.count, expected.count);
  EXPECT_EQ(found.labels.dtype(), labels.dtype());
  EXPECT_TRUE(values_of<Exact>(found.labels) == expected.labels) << labels.dtype() << labels.shape();
}

enum class Ids : u8 { small, sparse };

/// Runs of background and of ids that change as the array goes on, so that some objects are small and inside.
Array some_labels(Random& random, DType dtype, const Dims& shape, Ids kind, i64 distinct = 100) {
  const Array labels(dtype, shape);
  const double change = random.pick({0.02, 0.3, 1.0});
  visit_dtype(dtype, [&]<class T>(T) {
    std::vector<T> ids(distinct);
    std::iota(ids.begin(), ids.end(), T{1});
    if (kind == Ids::sparse) {
      for (T& id : ids) id = static_cast<T>(static_cast<i64>(random.bits()) >> random.pick({0, 40}));
      ids.front() = std::numeric_limits<T>::max();
      ids.back() = std::numeric_limits<T>::lowest();
    }
    T id = 0;
    for (i64 i = 0; i < labels.size(); ++i) {
      const T next = ids[(i * distinct / labels.size() + random.between(0, 2)) % distinct];
      if (random.chance(change)) id = random.chance(0.4) ? static_cast<T>(-0.0) : next;
      labels.data<T>()[i] = id;
    }
  });
  return labels;
}

FilterLabelsOptions some_options(Random& random, const Dims& shape) {
  FilterLabelsOptions options{.clear_border = random.chance(0.4), .relabel = random.chance(0.7)};
  const i64 usual = element_count(shape) / 150 + 1;
  if (random.chance(0.7)) options.min_size = random.between(0, usual);
  if (random.chance(0.4)) options.max_size = random.between(usual, 2 * usual);
  if (random.chance(0.5)) {
    options.axes.listed.emplace();
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (random.chance(0.6)) options.axes.listed->push_back(axis);
    }
  }
  return options;
}

TEST_P(FilterLabels, TinyArraysTakeEveryPath) {
  Random random(1);
  for (const Ids kind : {Ids::small, Ids::sparse}) {
    const Array labels = some_labels(random, DType::int32, {3, 40, 41}, kind);
    expect_right(make_context(), labels, {.min_size = 20, .clear_border = true});
    expect_right(make_context(), labels, {.min_size = 20, .clear_border = true, .axes = {1, 2}});
  }
}

TEST_P(FilterLabels, MatchesTheReferenceForAnyTypeIdsAndLayout) {
  const Context context = make_context();
  // A CPU compiles kernels slowly.
  const bool tries_all = !runs_kernels() || context.device().is_gpu;
  for_seeds(tries_all ? 150 : 30, [&](Random& random) {
    const DType dtype = tries_all ? all_dtypes.at(random.between(0, 10)) : DType::int32;
    const Dims shape = random.shape(static_cast<int>(random.between(0, 4)), 20000);
    const Array labels = some_labels(random, dtype, shape, random.pick({Ids::small, Ids::sparse}));
    expect_right(context, scattered(context, labels, random), some_options(random, shape));
  });
}

TEST_P(FilterLabels, IdsOfSixtyFourBitsDifferInAnyBit) {
  constexpr u64 top = u64{1} << 63;
  const Array labels = array_of<u64>({~u64{0}, 1, top + 1, top + 1, 0, ~u64{0}, top, 1, (u64{1} << 32) + 1});
  const FilteredLabels found = filter_labels(make_context(), labels, {.min_size = 2});
  EXPECT_EQ(values_of<u64>(found.labels), (std::vector<u64>{3, 1, 2, 2, 0, 3, 0, 1, 0}));
  EXPECT_EQ(found.count, 3);
}

TEST_P(FilterLabels, TinyFloatIdsAreRenumberedAsFloats) {
  expect_right(make_context(), array_of<f32>({3e38F, -1, 8388609, -0.0F, -1, -5e20F, 1}), {});
  expect_right(make_context(), array_of<f64>({1e308, -1, 0x1p52 + 1, -0.0, -1, -5e20, 1}), {});
}

TEST_P(FilterLabels, TablesGrowForManyObjects) {
  Random random(2);
  for (const Ids kind : {Ids::small, Ids::sparse})
    expect_right(make_choppy_context(), some_labels(random, DType::int32, {300, 500}, kind, 60000),
                 {.min_size = 2});
}

TEST_P(FilterLabels, AnIdIsJudgedInEachImageAndKeepsOneNumber) {
  const Array film = array_of<i32>({9, 9, 4, 0, /**/ 9, 0, 4, 4, /**/ 9, 9, 7, 0}, {3, 4});
  const FilteredLabels found = filter_labels(make_context(), film, {.min_size = 2, .axes = {1}});
  EXPECT_EQ(values_of<i32>(found.labels), (std::vector<i32>{2, 2, 0, 0, 0, 0, 1, 1, 2, 2, 0, 0}));
  EXPECT_EQ(found.count, 2);
}

TEST_P(FilterLabels, StreamedObjectsJoinAcrossSlabs) {
  if (!runs_kernels()) GTEST_SKIP() << "the CPU has no limit";
  for_seeds(6, [&](Random& random) {
    const Array labels =
        some_labels(random, DType::int32, {5, 60, 130}, random.pick({Ids::small, Ids::sparse}));
    expect_right(make_context({.memory_limit = labels.nbytes() / 4}), scattered(Context(), labels, random),
                 some_options(random, labels.shape()));
  });
}

TEST_P(FilterLabels, RefusesWhatItCannotNumberAndTouchesNothing) {
  const Context context = make_context();
  std::vector<i8> ids(256);
  std::iota(ids.begin(), ids.end(), -128);
  const Array labels = array_of(ids);
  EXPECT_TRUE(
      throws<ValueError>([&] { filter_labels(context, labels, labels, {}); }, {"255", "int8", "127"}));
  EXPECT_EQ(values_of<i8>(labels), ids);
  EXPECT_EQ(filter_labels(context, labels, {.relabel = false}).count, 255);

  constexpr f32 infinity = std::numeric_limits<f32>::infinity();
  for (const f32 id : {0.5F, 1.5F, -8388607.5F, 1e-40F, -infinity, std::numeric_limits<f32>::quiet_NaN()})
    EXPECT_TRUE(throws<ValueError>([&] { filter_labels(context, array_of<f32>({1, id})); }, {"whole"})) << id;
  EXPECT_TRUE(
      throws<ValueError>([&] { filter_labels(context, array_of<f64>({1, 0x1p51 + 0.5})); }, {"whole"}));
  EXPECT_TRUE(
      throws<ValueError>([&] { filter_labels(context, labels, {.min_size = -1}); }, {"min_size", "-1"}));
  EXPECT_TRUE(throws<ValueError>([&] { filter_labels(context, labels, {.min_size = 3, .max_size = 2}); },
                                 {"max_size"}));
  EXPECT_TRUE(throws<ValueError>([&] { filter_labels(context, labels, {.axes = {1}}); }, {"axis 1"}));
}

TEST_P(FilterLabels, LargeArraysAreCutIntoBoxes) {
  const Context context = make_context();
  if (GetParam() == "cpu_baseline") GTEST_SKIP() << "it takes the same path as the CPU";
  const i64 size = (i64{1} << 30) + 2;
  const Array labels = Array::zeros(DType::int8, {size});
  i8* const ids = labels.data<i8>();
  ids[1] = ids[size - 2] = 7;
  ids[2] = ids[size - 1] = 5;
  ids[size / 2] = -3;  // which has no slot of its own
  const FilteredLabels found = filter_labels(context, labels, {.min_size = 2, .clear_border = true});
  const std::span<const i8> result = found.labels.elements<const i8>();
  EXPECT_EQ(found.count, 1);
  EXPECT_EQ((std::vector<int>{result[1], result[2], result[size / 2], result[size - 2], result[size - 1]}),
            (std::vector{1, 0, 0, 1, 0}));
}

}  // namespace
}  // namespace voxpace::test
