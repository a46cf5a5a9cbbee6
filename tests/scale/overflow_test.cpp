// Sizes that no memory could hold, which broadcast views and options can ask for.

#include <limits>
#include <numeric>

#include "core/shape.hpp"
#include "support/arrays.hpp"
#include "support/devices.hpp"
#include "voxpace/voxpace.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(Overflow);

constexpr i64 largest = std::numeric_limits<i64>::max();

View broadcast(const Dims& shape, DType dtype = DType::uint8) {
  static const Array zero = Array::zeros(DType::uint64, {1});
  return zero.with_layout(dtype, shape, Dims::filled(shape.size(), 0));
}

TEST(OverflowOfShapes, IsRefusedWhereverAShapeIsGiven) {
  const View one = broadcast({1, 1});
  for (const Dims& shape :
       {Dims{largest, 1}, {i64{1} << 32, i64{1} << 32}, {most_elements + 1, 1}, {0, largest}}) {
    const auto is_refused = [](FunctionRef<void()> call) {
      return throws<ValueError>(call, {"too large", "2^56"});
    };
    EXPECT_TRUE(is_refused([&] { broadcast(shape); })) << shape;
    EXPECT_TRUE(is_refused([&] { Array(DType::uint8, shape); })) << shape;
    EXPECT_TRUE(is_refused([&] { gaussian_halo(DType::uint8, shape, {.sigma = {2}}); })) << shape;
    EXPECT_TRUE(is_refused([&] { minmax_partial(Context(), one, {0, 0}, shape); })) << shape;
    EXPECT_TRUE(is_refused([&] { label_stats_partial(Context(), one, {}, {0, 0}, shape); })) << shape;
    EXPECT_TRUE(
        is_refused([&] { gaussfit_partial(Context(), broadcast({64, 1}), {0, 0}, shape, {.sigma = 3}); }));
  }
  EXPECT_TRUE(throws<ValueError>([] { gaussian_halo(DType::uint8, {-1}, {.sigma = {2}}); }, {"negative"}));
}

TEST(OverflowOfShapes, NeverReachesAHalo) {
  for (const BorderMode mode : {BorderMode::reflect, BorderMode::mirror, BorderMode::wrap}) {
    const auto halo = [&](double sigma) {
      return gaussian_halo(DType::float64, {most_elements},
                           {.sigma = {sigma}, .order = {2}, .mode = {mode}})[0];
    };
    EXPECT_EQ(halo(1e300), most_elements);
    EXPECT_LT(halo(1), 10);
  }
}

TEST_P(Overflow, LeavesPositionsExactInTheLargestArray) {
  const Dims whole{i64{1} << 28, i64{1} << 28};
  const Dims corner{whole[0] - 1, whole[1] - 1};
  const Array one = array_of<u8>({1}, {1, 1});
  const Extremes found = minmax_partial(make_context(), one, corner, whole, {.positions = true});
  EXPECT_EQ(values_of<i64>(found.argmax)[0], most_elements - 1);
  const View ones = one.with_layout(DType::uint8, whole, {0, 0});
  const Changes changed =
      changes(make_context(), broadcast(whole), ones, {.box = Box{corner, {largest, largest}}});
  EXPECT_EQ(values_of<i64>(changed.indices), std::vector{most_elements - 1});
}

TEST_P(Overflow, OfOptionsIsRefusedByName) {
  const Context context = make_context();
  const View frame = broadcast({16, 16});
  for (const i64 huge : {i64{1} << 31, (i64{1} << 32) + 1, largest}) {
    const auto names = [](std::string_view word, FunctionRef<void()> call) {
      return throws<ValueError>(call, {word});
    };
    EXPECT_TRUE(names("radius", [&] { segment_costs(context, frame, frame, frame, {.radius = huge}); }));
    EXPECT_TRUE(names("radius", [&] { segment_flow(context, frame, frame, {.radius = huge}); }));
    EXPECT_TRUE(names("border", [&] { segment_costs(context, frame, frame, frame, {.border = huge}); }));
    EXPECT_TRUE(names("border", [&] { label_sums(context, frame, frame, {.border = huge}); }));
    EXPECT_TRUE(names("rebin", [&] { gaussfit(context, frame, {.sigma = 1, .rebin = huge}); }));
    const GaussianOptions wide{.sigma = {static_cast<double>(huge)}, .method = GaussianMethod::direct};
    EXPECT_TRUE(names("sigma", [&] { gaussian(context, frame, wide); }));
  }
}

TEST_P(Overflow, OfRowsTimesPlanesIsRefused) {
  std::vector<i64> ids(1 << 16);
  std::iota(ids.begin(), ids.end(), 0);
  const View values = broadcast({i64{1} << 50, 2});
  const View labels = broadcast({2});
  EXPECT_TRUE(
      throws<ValueError>([&] { label_sums(make_context(), values, labels, {.ids = ids}); }, {"too large"}));
  EXPECT_TRUE(
      throws<ValueError>([&] { label_stats(make_context(), labels, values, {.ids = ids}); }, {"too large"}));
}

// The sanitizers end a process that asks for this much.
TEST_P(Overflow, LargeResultsThatNoHostHoldsAreRefusedAtOnce) {
  const Context context = make_context();
  const View input = broadcast({2, i64{1} << 50});
  const auto has_no_room = [](FunctionRef<void()> call) {
    return throws<std::bad_alloc>(call, {"host", "bytes"});
  };
  EXPECT_TRUE(has_no_room([&] { minmax(context, input, {.axes = {0}}); }));
  EXPECT_TRUE(has_no_room([&] { gaussian(context, input, {.sigma = {9}}); }));
}

}  // namespace
}  // namespace voxpace::test
