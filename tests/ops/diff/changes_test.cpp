#include <limits>
#include <tuple>

#include "ops/diff/reference.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(DiffChanges);

using Indices = std::vector<i64>;

TEST_P(DiffChanges, MatchTheReferenceForAnyTypeLayoutBoxAndBudget) {
  for_seeds(150, [](Random& random) {
    const Context context = random.chance(0.3) ? make_choppy_context() : make_context();
    const Array before = random.array(random_dtype(random), random.shape(random.between(0, 5), 60000));
    const Array after = edited(before, random);
    const auto box = random.chance(0.4) ? std::optional(random_box(before.shape(), random)) : std::nullopt;
    const Array there = placed(context, after, random);
    const Changes found = changes(context, placed(context, before, random), there, {box});
    EXPECT_TRUE(same_changes(found, reference_changes(before, after, box)));
    EXPECT_EQ(found.indices.memory(), there.memory());
  });
}

TEST_P(DiffChanges, CompareBits) {
  const f32 nan = std::numeric_limits<f32>::quiet_NaN();
  const Changes found = changes(make_context(), array_of<f32>({nan, 0.0F, 1, nan, 5}),
                                array_of<f32>({nan, -0.0F, 1, -nan, nan}));
  EXPECT_EQ(values_of<i64>(found.indices), (Indices{1, 3, 4}));
  EXPECT_TRUE(same_bits(found.new_values, array_of<f32>({-0.0F, -nan, nan})));
}

TEST_P(DiffChanges, SeeEveryPairOfBytes) {
  const Array before(DType::uint8, {256 * 256});
  const Array after(DType::uint8, {256 * 256});
  for (i64 i = 0; i < before.size(); ++i) {
    before.data<u8>()[i] = static_cast<u8>(i / 256);
    after.data<u8>()[i] = static_cast<u8>(i);
  }
  EXPECT_TRUE(same_changes(changes(make_context(), before, after), reference_changes(before, after)));
}

TEST_P(DiffChanges, AscendInCOrderForArraysInFortranOrder) {
  Random random(1);
  for (const i64 spacing : {1, 97, 5000}) {
    const Array before = random.array(DType::int16, {30, 40, 50});
    const Array after = Context().to_host(before);
    for (i64 i = 0; i < after.size(); i += spacing) after.data<i16>()[i] ^= 1;
    const View old_view = before.transposed({2, 1, 0});
    const View new_view = after.transposed({2, 1, 0});
    const Box box{{1, 2, 3}, {49, 40, 29}};
    EXPECT_TRUE(
        same_changes(changes(make_context(), old_view, new_view, {box}),
                     reference_changes(Context().to_host(old_view), Context().to_host(new_view), box)));
  }
}

TEST_P(DiffChanges, TinyRowsAtEveryAlignmentAreReadNoFurtherThanTheirEnds) {
  const Context context = make_context();
  Random random(5);
  for (const DType dtype : {DType::uint8, DType::float32}) {
    const Array before = random.array(dtype, {17, 53});
    const Array after = random.array(dtype, {17, 51});
    const View was = before.sliced(1, 2, 53);
    Context().copy(was.sliced(1, 0, 51, 2), after.sliced(1, 0, 51, 2));
    EXPECT_TRUE(same_changes(changes(context, context.to_device(before).sliced(1, 2, 53), after),
                             reference_changes(Context().to_host(was), after)));
  }
}

TEST_P(DiffChanges, TinyLongRowsEndAnywhereInAStretch) {
  const Context context = make_context();
  Random random(6);
  for (const auto& [dtype, rows, columns] :
       {std::tuple<DType, i64, i64>{DType::uint8, 35, 257}, {DType::float32, 3, 301}}) {
    const Array before = random.array(dtype, {rows, columns + 2});
    const Array after = random.array(dtype, {rows, columns + 1});
    const View was = before.sliced(1, 2, columns + 2);
    const View is = after.sliced(1, 0, columns);
    Context().copy(was.sliced(1, 0, columns, 3), is.sliced(1, 0, columns, 3));
    const Array old_there = context.to_device(before);
    const Array new_there = context.to_device(after);
    EXPECT_TRUE(
        same_changes(changes(context, old_there.sliced(1, 2, columns + 2), new_there.sliced(1, 0, columns)),
                     reference_changes(Context().to_host(was), Context().to_host(is))));
  }
}

TEST_P(DiffChanges, TinyIndicesAloneAreThoseOfTheChanges) {
  const Context context = make_context();
  Random random(7);
  // So many change that each work-item takes some four at a time, and the rest one by one.
  const Array before = random.array(DType::uint8, {1300});
  const Array after = random.array(DType::uint8, {1300});
  EXPECT_TRUE(same_bits(changed_indices(context, before, after), reference_changes(before, after).indices));
}

TEST_P(DiffChanges, CrossSectionsOfTiles) {
  // 2²³ voxels are exactly one section, so the closing entry of the list of tiles falls into the next.
  for (const i64 size : {i64{1} << 23, (i64{1} << 23) + 9000}) {
    const Array before = Array::zeros(DType::uint8, {size});
    const Array after = Array::zeros(DType::uint8, {size});
    const Indices marked{0, 8191, 8192, (1 << 23) - 2, size - 1};
    for (const i64 index : marked) after.data<u8>()[index] = 7;
    EXPECT_EQ(values_of<i64>(changes(make_context(), before, after).indices), marked);
  }
}

TEST_P(DiffChanges, ReadNothingOutsideTheBox) {
  // 2⁴⁵ voxels, all different: only a call whose work follows the box can return.
  const Context context = make_context();
  const Dims shape{1 << 15, 1 << 15, 1 << 15};
  const Array pair = context.to_device(array_of<u8>({0, 1}));
  const auto everywhere = [&](i64 which) {
    return View(pair).with_layout(DType::uint8, shape, {0, 0, 0}, which);
  };
  const Changes found = changes(context, everywhere(0), everywhere(1), {Box{{30000, 2, 5}, {30001, 4, 6}}});
  const i64 first = (i64{30000} << 30) + (2 << 15) + 5;
  EXPECT_EQ(values_of<i64>(found.indices), (Indices{first, first + (1 << 15)}));
}

TEST_P(DiffChanges, OfEmptyArraysAreNone) {
  const Array empty(DType::int32, {3, 0, 2});
  const Changes found = changes(make_context(), empty, empty);
  EXPECT_TRUE(same_changes(found, reference_changes(empty, empty)));
}

TEST_P(DiffChanges, GoIntoTheCallersViews) {
  const Context context = make_context();
  const Array before = array_of<u8>({1, 2, 3, 4});
  const Array after = array_of<u8>({1, 9, 3, 8});
  const Changes out{context.to_device(array_of<i64>({-1, -1, -1})),
                    context.to_device(array_of<u8>({0, 0, 0})), array_of<u8>({0, 0, 0})};
  const auto first = [&](i64 count) {
    return ChangesView{out.indices.sliced(0, 0, count), out.old_values.sliced(0, 0, count),
                       out.new_values.sliced(0, 0, count)};
  };
  EXPECT_TRUE(
      throws<ValueError>([&] { changes(context, before, after, first(1), {}); }, {"room for 1", "2"}));
  EXPECT_EQ(values_of<i64>(out.indices), (Indices{-1, -1, -1}));
  EXPECT_EQ(changes(context, before, after, first(3), {}), 2);
  EXPECT_TRUE(
      same_changes(out, {array_of<i64>({1, 3, -1}), array_of<u8>({2, 4, 0}), array_of<u8>({9, 8, 0})}));
}

TEST_P(DiffChanges, LargeArraysGet64BitIndices) {
  const Context context = make_context();
  const i64 size = (i64{1} << 31) + 8;
  // Two windows on one buffer, 16 bytes apart.
  const Array buffer = context.empty(DType::uint8, {size + 16});
  const Array zeros = context.to_device(Array::zeros(DType::uint8, {1 << 16}));
  context.copy(zeros.with_layout(DType::uint8, {1 << 15, 1 << 16}, {0, 1}),
               buffer.sliced(0, 0, size - 8).reshaped({1 << 15, 1 << 16}));
  context.copy(zeros.sliced(0, 0, 24), buffer.sliced(0, size - 8, size + 16));
  for (const i64 index : {i64{0}, size + 15})
    context.copy(array_of<u8>({1}), buffer.sliced(0, index, index + 1));
  const Changes found = changes(context, buffer.sliced(0, 0, size), buffer.sliced(0, 16, size + 16));
  EXPECT_TRUE(
      same_changes(found, {array_of<i64>({0, 2147483655}), array_of<u8>({1, 0}), array_of<u8>({0, 1})}));
}

TEST(DiffArguments, AreNamedWhenWrong) {
  const Array a = Array::zeros(DType::uint8, {2, 3});
  const auto compare_with = [&](const View& other, const DiffOptions& options = {}) {
    return [=] { changes(Context(), a, other, options); };
  };
  EXPECT_TRUE(throws<TypeError>(compare_with(a.with_layout(DType::int8, {2, 3}, {3, 1})),
                                {"uint8", "after holds int8"}));
  EXPECT_TRUE(throws<ValueError>(compare_with(a.reshaped({3, 2})), {"(2, 3)", "(3, 2)"}));
  EXPECT_TRUE(throws<ValueError>(compare_with(a, {Box{{0}, {1}}}), {"box", "(2, 3)"}));
  EXPECT_TRUE(throws<ValueError>(compare_with(a, {Box{{0, 2}, {1, 1}}}), {"box", "(0, 2)", "(1, 1)"}));
}

}  // namespace
}  // namespace voxpace::test
