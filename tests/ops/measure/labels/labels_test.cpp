#include "voxpace/labels.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>

#include "ops/measure/labels/ids/ids.hpp"
#include "ops/measure/labels/support.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(LabelIds);

// The elements of a temporary keep their memory alive.
static_assert(std::is_same_v<decltype(std::declval<Labels>().ids().elements<i64>()), OwningSpan<i64>>);
static_assert(std::is_same_v<decltype(std::declval<Labels>().rows().elements<i32>()), OwningSpan<i32>>);

template <class Id>
void expect_numbering(const Labels& prepared, const View& labels) {
  const std::vector<Id> pixels = values_of<Id>(labels);
  std::vector<Id> ids = pixels;
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  std::vector<i32> rows;
  rows.reserve(pixels.size());
  for (const Id id : pixels)
    rows.push_back(static_cast<i32>(std::ranges::lower_bound(ids, id) - ids.begin()));
  EXPECT_TRUE(same_bits(prepared.ids(), array_of(ids)));
  EXPECT_TRUE(same_bits(prepared.rows(), array_of(rows, labels.shape())));
}

TEST(LabelSorting, CanBeCancelled) {
  const std::function<bool(double)> refuse = [](double) { return false; };
  const Progress progress(refuse);
  for (const u64 gap : {1, 1000}) {
    std::vector<u64> keys(40'000);
    for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = (keys.size() - i) * gap;
    EXPECT_TRUE(
        throws<Cancelled>([&] { labels_detail::number_keys(DType::int64, keys, CancelCheck(progress)); }));
  }
}

TEST_P(LabelIds, AreNumberedInOrderForAnyTypeAndLayout) {
  const Context context = make_context();
  for_seeds(44, [&](Random& random) {
    const DType dtype = all_dtypes[random.between(0, all_dtypes.size() - 1)];
    const Dims shape = random.shape(static_cast<int>(random.between(0, 4)), 40000);
    const Array labels = random_labels(random, dtype, shape, 300);
    const Labels prepared(context, scattered(context, labels, random));
    dtype == DType::uint64 ? expect_numbering<u64>(prepared, labels)
                           : expect_numbering<i64>(prepared, labels);
  });
}

TEST_P(LabelIds, MayOutgrowTheFirstTables) {
  Random random(1);
  const Array labels = random.array(DType::int64, {150000});
  expect_numbering<i64>(Labels(make_choppy_context(), labels), labels);
}

TEST_P(LabelIds, TinyImageOfMoreThanOneTile) {
  Random random(2);
  const Array labels = random_labels(random, DType::int32, {65, 67}, 20);
  expect_numbering<i64>(Labels(make_context(), labels), labels);
}

TEST_P(LabelIds, AreNoneInAnEmptyImage) {
  const Labels prepared(make_context(), Array(DType::int32, {3, 0}));
  EXPECT_EQ(prepared.ids().size(), 0);
  EXPECT_EQ(prepared.shape(), (Dims{3, 0}));
}

TEST_P(LabelIds, OfFloatsMustBeWhole) {
  const Context context = make_context();
  const Array zeros = array_of<f32>({0.0F, 3, -0.0F, -2});
  expect_numbering<i64>(Labels(context, zeros), zeros);
  const auto refuses = [&](f64 label, std::string_view text) {
    return throws<ValueError>([&] { Labels(context, array_of<f64>({1, label})); }, {"labels", text});
  };
  EXPECT_TRUE(refuses(2.5, "2.5"));
  EXPECT_TRUE(refuses(std::nan(""), "nan"));
  EXPECT_TRUE(refuses(std::numeric_limits<f64>::infinity(), "inf"));
  EXPECT_TRUE(refuses(1e30, "1e+30"));
}

}  // namespace
}  // namespace voxpace::test
