#include "core/axes.hpp"
#include "core/shape.hpp"
#include "support/arrays.hpp"
#include "support/devices.hpp"
#include "voxpace/table.hpp"

namespace voxpace::test {
namespace {

Array counting() { return array_of<i32>({0, 1, 2, 3, 4, 5}, {2, 3}); }

TEST(View, SlicesFlipsAndTransposesWithoutCopying) {
  const Array grid = counting();
  EXPECT_EQ(values_of<int>(grid.sliced(1, 0, 3, 2)), (std::vector{0, 2, 3, 5}));
  EXPECT_EQ(values_of<int>(grid.flipped(0).indexed(-1, 1)), (std::vector{4, 1}));
  EXPECT_EQ(values_of<int>(grid.transposed({1, 0})), (std::vector{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(values_of<int>(View::host(grid.data<i32>(), {2, 2}).with_pitch(12)), (std::vector{0, 1, 3, 4}));
}

TEST(View, RefusesWhatDoesNotFit) {
  const Array grid = counting();
  EXPECT_TRUE(throws<ValueError>([&] { grid.sliced(1, 0, 4); }, {"0:4", "(2, 3)"}));
  EXPECT_TRUE(throws<ValueError>([&] { grid.with_pitch(8); }, {"pitch 8"}));
  EXPECT_TRUE(throws<ValueError>([&] { grid.flipped(0).reshaped({6}); }, {"not dense"}));
  EXPECT_TRUE(throws<TypeError>([&] { grid.elements<float>(); }, {"int32"}));
  EXPECT_TRUE(throws<ValueError>([] { View::host<float>(nullptr, {1}); }, {"null"}));
  EXPECT_TRUE(throws<ValueError>([] { Array(DType::uint8, {2, -1}); }, {"negative"}));
}

TEST(View, SlicesAndElementsOfATemporaryKeepItAlive) {
  std::weak_ptr<void> memory;
  const auto temporary = [&] {
    Array grid = counting();
    memory = grid.owner();
    return grid;
  };
  {
    const auto row = temporary().flipped(1).indexed(0, 1);
    ASSERT_FALSE(memory.expired());
    EXPECT_EQ(values_of<int>(row), (std::vector{5, 4, 3}));
  }
  EXPECT_TRUE(memory.expired());
  const View whole = temporary();
  EXPECT_FALSE(memory.expired());
  const auto elements = temporary().elements<i32>();
  ASSERT_FALSE(memory.expired());
  EXPECT_EQ(elements.back(), 5);
  const auto table = [&] {
    Table made;
    made.add("grid", temporary());
    return made;
  };
  const auto column = table()["grid"].elements<i32>();
  ASSERT_FALSE(memory.expired());
  EXPECT_EQ(column.back(), 5);
}

TEST(View, AReadOnlyViewGivesOnlyConstElements) {
  const std::array<float, 4> values{1, 2, 3, 4};
  const View row = View::host(values.data(), {2, 2}).indexed(0, 1);
  EXPECT_EQ(row.elements<const float>()[1], 4);
  EXPECT_TRUE(throws<ValueError>([&] { row.elements<float>(); }, {"read-only"}));
  EXPECT_TRUE(throws<ValueError>([&] { row.data<float>(); }, {"read-only"}));
  EXPECT_TRUE(throws<ValueError>([&] { row.data(); }, {"read-only"}));
}

TEST(View, APitchGoesBetweenRowsOrIsRefused) {
  u8 first = 0;
  const View colour = View::host(&first, {480, 160, 3});
  EXPECT_EQ(colour.with_pitch(512, 0).strides(), (Dims{512, 3, 1}));
  EXPECT_TRUE(throws<ValueError>([&] { colour.with_pitch(512); }, {"with_pitch(512, 0)"}));
  EXPECT_TRUE(throws<ValueError>([&] { colour.with_pitch(160); }, {"channels"}));
  EXPECT_TRUE(throws<ValueError>([&] { colour.with_pitch(160, 0); }, {"480 bytes"}));
  EXPECT_TRUE(throws<ValueError>([&] { View::host(&first, {480, 16, 31}).with_pitch(512); }, {"channels"}));
  EXPECT_TRUE(throws<ValueError>([&] { colour.sliced(0, 10, 20).with_pitch(512, 0); }, {"before any slice"}));
  EXPECT_TRUE(throws<ValueError>([&] { colour.flipped(1).with_pitch(512, 0); }, {"before any slice"}));
  EXPECT_EQ(View::host(&first, {9, 100, 500}).with_pitch(512).strides(), (Dims{51200, 512, 1}));
}

TEST(View, ShapeArithmeticCannotOverflow) {
  constexpr i64 huge = i64{1} << 31;
  EXPECT_TRUE(throws<ValueError>([] { Array(DType::uint8, {huge, huge, 2}); }, {"too large"}));
  EXPECT_TRUE(throws<ValueError>([] { Array(DType::float64, {huge, huge}); }, {"too large"}));
  EXPECT_TRUE(throws<ValueError>([] { counting().with_strides({huge * huge, 4}); }, {"too large"}));
}

TEST(View, OverlapFollowsTheBytesTouched) {
  const Array grid = counting();
  EXPECT_FALSE(may_overlap(grid.indexed(0, 0), grid.indexed(0, 1).flipped(0)));
  EXPECT_TRUE(may_overlap(grid.flipped(0), grid.indexed(0, 0)));
  EXPECT_FALSE(may_overlap(grid, counting()));
}

TEST(Axes, CollapsingKeepsTheWalk) {
  for_seeds(100, [](Random& random) {
    const Array values(DType::int16, random.shape(static_cast<int>(random.between(0, 8)), 500));
    const Axes axes(values.shape(), {scattered(Context(), values, random).strides(), values.strides()});
    const Axes fewer = axes.collapsed();
    for (i64 i = 0; i < axes.count(); ++i) ASSERT_EQ(fewer.offsets(i), axes.offsets(i));
  });
  EXPECT_EQ(Axes({2, 1, 3}, {{3, 99, 1}}).collapsed().size(), 1);
}

TEST(Table, FlattensColumnsByIndex) {
  Table table;
  table.add("box", counting());
  const Table flat = flatten(table);
  EXPECT_EQ(flat.columns().size(), 3);
  EXPECT_EQ(values_of<int>(flat["box_1"]), (std::vector{1, 4}));
  EXPECT_TRUE(throws<ValueError>([&] { table.add("short", array_of<i32>({1})); }, {"1 rows"}));
}

}  // namespace
}  // namespace voxpace::test
