#include "support/arrays.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/fail.hpp"
#include "core/shape.hpp"

namespace voxpace {

std::ostream& operator<<(std::ostream& stream, const Dims& dims) { return stream << to_string(dims); }
std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << name_of(dtype); }

namespace test {

u64 Random::bits() {
  u64 mixed = state_ += 0x9e3779b97f4a7c15;  // SplitMix64
  mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
  return mixed ^ mixed >> 31;
}

i64 Random::between(i64 low, i64 high) {
  return low + static_cast<i64>(bits() % static_cast<u64>(high - low + 1));
}

double Random::real(double low, double high) {
  return low + (high - low) * static_cast<double>(bits() >> 11) * 0x1p-53;
}

Dims Random::shape(int rank, i64 most_elements) {
  Dims extents;
  for (int axis = 0; axis < rank; ++axis) {
    const auto anywhere = static_cast<i64>(std::pow(static_cast<double>(most_elements), real()));
    const i64 near_power = (i64{1} << between(2, 10)) + between(-1, 1);
    const i64 extent = std::min(pick({i64{1}, between(2, 7), near_power, anywhere, anywhere}), most_elements);
    extents.push_back(extent);
    std::swap(extents[axis], extents[static_cast<int>(between(0, axis))]);
    most_elements /= extent;
  }
  return extents;
}

Array Random::array(DType dtype, const Dims& shape) {
  Array values(dtype, shape);
  visit_dtype(dtype, [&]<class T>(T) {
    std::generate_n(values.data<T>(), values.size(), [&] {
      if constexpr (std::is_floating_point_v<T>) return static_cast<T>(real(-1, 1));
      return static_cast<T>(dtype == DType::boolean ? bits() & 1 : bits());
    });
  });
  return values;
}

void for_seeds(int count, FunctionRef<void(Random&)> property) {
  for (int seed = 0; seed < count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Random random(static_cast<u64>(seed));
    property(random);
  }
}

Array scattered(const Context& context, const View& values, Random& random) {
  const Dims& shape = values.shape();
  const i64 size = size_of(values.dtype());
  Dims order = checked_axes({}, values.rank());
  if (random.chance(0.4)) {
    for (int i = 1; i < order.size(); ++i) std::swap(order[i], order[static_cast<int>(random.between(0, i))]);
  }

  Dims strides = shape;
  i64 step = size * (random.chance(0.15) ? 2 : 1);
  for (int i = order.size() - 1; i >= 0; --i) {
    const auto axis = static_cast<int>(order[i]);
    strides[axis] = random.chance(0.1) ? -step : step;
    step *= std::max<i64>(shape[axis], 1);
    if (random.chance(0.25)) step = random.chance(0.5) ? round_up(step, 2 * pack_bytes) : step + size;
  }
  const i64 lead = random.pick<i64>({0, 0, 0, size, 3 * size, 1});

  const Array storage = context.to_device(random.array(DType::uint8, {lead + step}));
  const i64 start = lead - byte_span(values.with_strides(strides)).begin;
  const Array placed = storage.sharing(storage.with_layout(values.dtype(), shape, strides, start));
  context.copy(values, placed);
  return placed;
}

testing::AssertionResult same_bits(const View& actual, const View& expected) {
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) {
    return testing::AssertionFailure()
           << actual.dtype() << actual.shape() << " is not " << expected.dtype() << expected.shape();
  }
  const Array a = Context().to_host(actual);
  const Array b = Context().to_host(expected);
  const i64 index =
      (std::mismatch(a.data(), a.data() + a.nbytes(), b.data()).first - a.data()) / size_of(a.dtype());
  if (index == a.size()) return testing::AssertionSuccess();
  return visit_dtype(a.dtype(), [&]<class T>(T) {
    return testing::AssertionFailure() << "element " << index << " of " << a.dtype() << a.shape() << " is "
                                       << +a.data<T>()[index] << ", not " << +b.data<T>()[index];
  });
}

}  // namespace test
}  // namespace voxpace
