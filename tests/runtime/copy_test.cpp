#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/axes.hpp"
#include "runtime/job.hpp"
#include "support/arrays.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(Copy);

// Every other test reads strided arrays through the host copy, so check that one against a plain loop.
TEST(HostCopy, GathersWhatTheStridesName) {
  for_seeds(200, [](Random& random) {
    const DType dtype = random.pick({DType::uint8, DType::int16, DType::float32, DType::int64});
    const Array values = random.array(dtype, random.shape(static_cast<int>(random.between(0, 8)), 3000));
    const Array placed = scattered(Context(), values, random);
    const Axes axes(placed.shape(), {placed.strides()});
    const i64 size = size_of(dtype);
    for (i64 i = 0; i < values.size(); ++i) {
      ASSERT_EQ(std::memcmp(placed.data() + axes.offsets(i)[0], values.data() + i * size, size), 0);
    }
    EXPECT_TRUE(same_bits(placed, values));
  });
}

TEST(HostCopy, TransposesWholeAndPartialSquares) {
  for_seeds(20, [](Random& random) {
    const DType dtype = random.pick({DType::uint8, DType::int16, DType::float32, DType::int64});
    const Array values =
        random.array(dtype, {random.between(9, 300), random.between(1, 3), random.between(64, 300)});
    View source = values.transposed({2, 1, 0});
    for (int axis = 0; axis < source.rank(); ++axis)
      source = random.chance(0.3) ? source.flipped(axis) : source;
    const Array copied = Context().to_host(source);
    const Axes axes(source.shape(), {source.strides()});
    const i64 size = size_of(dtype);
    for (i64 i = 0; i < source.size(); ++i)
      ASSERT_EQ(std::memcmp(source.bytes() + axes.offsets(i)[0], copied.data() + i * size, size), 0);
  });
}

TEST_P(Copy, MovesValuesBetweenAnyLayouts) {
  for_seeds(60, [&](Random& random) {
    const Context context = random.chance(0.3) ? make_choppy_context() : make_context();
    const DType dtype = random.pick({DType::uint8, DType::int16, DType::float32, DType::int64});
    const Array values = random.array(dtype, random.shape(static_cast<int>(random.between(0, 8)), 300'000));
    const Array target = scattered(context, random.array(dtype, values.shape()), random);
    context.copy(scattered(random.chance(0.5) ? context : Context(), values, random), target);
    EXPECT_TRUE(same_bits(target, values));
  });
}

TEST_P(Copy, GathersLongRowsThatStraddleThePiecesOfATransfer) {
  const Array values = Random(1).array(DType::int16, {3, 300, 1501});
  const View rows = values.flipped(0).sliced(1, 0, 300, 2).sliced(2, 1, 1500);
  for (const Context& context : {make_context(), make_choppy_context()})
    EXPECT_TRUE(same_bits(context.to_device(rows), rows));
}

TEST_P(Copy, TinyOverlappingViewsActAsIfBuffered) {
  const Context context = make_context();
  const Array line = context.to_device(array_of<i32>({0, 1, 2, 3, 4}));
  context.copy(line.sliced(0, 0, 4), line.sliced(0, 1, 5));
  context.copy(line.flipped(0), line);
  EXPECT_EQ(values_of<i32>(line), (std::vector{3, 2, 1, 0, 0}));
}

TEST_P(Copy, TinyLongRowsTakeAnyStep) {
  const Context context = make_context();
  constexpr i64 width = 2100;  // a tile and a part
  std::vector<u16> numbers(3 * width);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Array grid = context.to_device(View::host(numbers.data(), {3, width}));
  const View cropped = grid.sliced(1, 1, width);
  std::vector<u16> expected = numbers;
  std::erase_if(expected, [](u16 number) { return number % width == 0; });
  const Array target = context.empty(DType::uint16, cropped.shape());
  context.copy(cropped, target);
  EXPECT_EQ(values_of<u16>(target), expected);
  context.copy(cropped.flipped(1), target.flipped(0));
  std::ranges::reverse(expected);
  EXPECT_EQ(values_of<u16>(target), expected);
}

TEST_P(Copy, TinyFillLeavesTheGapsAlone) {
  const Context context = make_context();
  const Array grid = context.to_device(array_of<u16>({1, 2, 3, 4, 5, 6}, {2, 3}));
  Job job(context, {});
  job.fill_bytes(grid.sliced(1, 1, 3), 1);
  const Array zeros = job.allocate_zeros(DType::int32, {5});
  job.finish();
  EXPECT_EQ(values_of<int>(grid), (std::vector{1, 257, 257, 4, 257, 257}));
  EXPECT_EQ(values_of<int>(zeros), std::vector(5, 0));
}

TEST_P(Copy, RefusesTargetsThatCannotTakeIt) {
  const Context context = make_context();
  const Array source = Array::zeros(DType::int32, {2, 3});
  const Array target = context.empty(DType::int32, {2, 3});
  EXPECT_TRUE(throws<ValueError>([&] { context.copy(source, target.read_only()); }, {"read-only"}));
  EXPECT_TRUE(throws<ValueError>([&] { context.copy(source, target.reshaped({6})); }, {"(2, 3)", "(6,)"}));
  EXPECT_TRUE(
      throws<ValueError>([&] { context.copy(source, target.with_strides({0, 4})); }, {"share memory"}));
}

}  // namespace
}  // namespace voxpace::test
