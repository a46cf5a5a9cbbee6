#include "voxpace/compare.hpp"

#include <limits>

#include "support/arrays.hpp"
#include "support/devices.hpp"
#include "support/features.hpp"

namespace voxpace::test {
namespace {

VOXPACE_DEVICE_SUITE(Compare);

/// Holds every value of every element type.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

std::vector<bool> reference(const View& input, Comparison comparison, Number number) {
  const Exact b = std::visit([](auto value) -> Exact { return value; }, number);
  std::vector<bool> results;
  for (Exact a : values_of<Exact>(input)) {
    if (input.dtype() == DType::boolean && a != 0) a = 1;
    const std::array all{(a < b), (a <= b), (a == b), (a != b), (a >= b), (a > b)};
    results.push_back(all.at(static_cast<std::size_t>(comparison)));
  }
  return results;
}

/// Every limit of a type, and the values next to 0. Booleans get bytes above 1.
Array edges_of(DType dtype) {
  const Array edges = visit_dtype(dtype, []<class T>(T) {
    using Limits = std::numeric_limits<T>;
    return array_of<T>({0, 1, 2, 3, T(-1), T(-2), T(-3), T(-0.0), T(0.1), Limits::lowest(), Limits::max(),
                        T(Limits::max() - 1), Limits::min(), Limits::infinity(), T(-Limits::infinity()),
                        Limits::quiet_NaN()});
  });
  return edges.sharing(edges.with_layout(dtype, edges.shape(), edges.strides()));
}

std::vector<Number> edge_numbers() {
  using Real = std::numeric_limits<f64>;
  return {0,
          1,
          -1,
          255,
          256,
          -129,
          0.5,
          2.5,
          -2.5,
          0.1,
          0.1F,
          1e-30,
          1e300,
          -1e300,
          0x1p63,
          -0x1p63,
          0x1p64,
          std::numeric_limits<i64>::min(),
          std::numeric_limits<i64>::max(),
          std::numeric_limits<u64>::max(),
          Real::infinity(),
          -Real::infinity(),
          Real::quiet_NaN()};
}

TEST_P(Compare, IsExactForEveryTypeAndNumber) {
  const Context context = make_context();
  for (const DType dtype : dtypes_for(context)) {
    const Array edges = edges_of(dtype);
    for (const char* name : {"<", "<=", "==", "!=", ">=", ">"}) {
      const Comparison comparison = comparison_named(name);
      for (const Number& number : edge_numbers()) {
        ASSERT_EQ(values_of<bool>(compare(context, edges, comparison, number)),
                  reference(edges, comparison, number))
            << dtype << name << testing::PrintToString(number);
      }
    }
  }
}

TEST_P(Compare, TinyWholeTilesAndTheRestAtAnyAlignment) {
  const Context context = make_context();
  Random random(1);
  for (const DType dtype : {DType::uint8, DType::int16, DType::float32, DType::int64}) {
    const i64 count = 17 * KiB / size_of(dtype);
    const int level = dtype == DType::uint8 ? 100 : 0;
    const Array values = context.to_device(random.array(dtype, {count + 1}));
    const Array results = context.empty(DType::boolean, {count + 1});
    for (const auto& [from, to] : {std::pair(0, 0), std::pair(1, 0), std::pair(0, 1)}) {
      const View input = values.sliced(0, from, from + count);
      const View out = results.sliced(0, to, to + count);
      compare(context, input, out, Comparison::greater, level);
      EXPECT_EQ(values_of<bool>(out), reference(input, Comparison::greater, level)) << dtype << from << to;
    }
  }
}

}  // namespace
}  // namespace voxpace::test
