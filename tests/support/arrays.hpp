#pragma once

#include <gtest/gtest.h>

#include <array>
#include <initializer_list>
#include <ostream>
#include <string_view>
#include <vector>

#include "core/function_ref.hpp"
#include "core/numbers.hpp"
#include "voxpace/context.hpp"

namespace voxpace {

std::ostream& operator<<(std::ostream& stream, const Dims& dims);
std::ostream& operator<<(std::ostream& stream, DType dtype);

namespace test {

inline constexpr std::array all_dtypes{DType::boolean, DType::int8,    DType::int16,  DType::int32,
                                       DType::int64,   DType::uint8,   DType::uint16, DType::uint32,
                                       DType::uint64,  DType::float32, DType::float64};

/// The same numbers for a seed on every platform, which <random>'s distributions do not give.
class Random {
 public:
  explicit Random(u64 seed) : state_(seed) {}

  u64 bits();
  /// From `low` to `high`, both included.
  i64 between(i64 low, i64 high);
  double real(double low = 0, double high = 1);
  bool chance(double probability) { return real() < probability; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

  /// Extents that favour 1, small numbers and the neighbours of powers of two.
  Dims shape(int rank, i64 most_elements);
  /// A dense host array: integers over their whole range, or floats within ±1.
  Array array(DType dtype, const Dims& shape);

 private:
  u64 state_;
};

/// Runs a property for seeds 0 to `count` - 1, and stops at the first that fails.
void for_seeds(int count, FunctionRef<void(Random&)> property);

/// A dense host array with these values.
template <class T>
Array array_of(const std::vector<T>& values, const Dims& shape) {
  return Context().to_host(View::host(values.data(), {std::ssize(values)}).reshaped(shape));
}
template <class T>
Array array_of(const std::vector<T>& values) {
  return array_of(values, {std::ssize(values)});
}

/// The elements of any array, wherever it is, in C order and converted to T.
template <class T>
std::vector<T> values_of(const View& view) {
  const Array dense = Context().to_host(view);
  return visit_dtype(dense.dtype(), [&]<class Stored>(Stored) {
    return std::vector<T>(dense.data<Stored>(), dense.data<Stored>() + dense.size());
  });
}

/// The same values on the context's device in a random layout: transposed, reversed, stepped, pitched or
/// unaligned. The gaps hold random bytes.
Array scattered(const Context& context, const View& values, Random& random);

/// Whether two arrays, wherever they are, have the same type, shape and bits.
testing::AssertionResult same_bits(const View& actual, const View& expected);

/// Whether `call` throws an error of this kind whose message holds all of `words`.
template <class Kind>
testing::AssertionResult throws(FunctionRef<void()> call,
                                std::initializer_list<std::string_view> words = {}) {
  try {
    call();
  } catch (const Kind& error) {
    for (const std::string_view word : words) {
      if (std::string_view(error.what()).find(word) != std::string_view::npos) continue;
      return testing::AssertionFailure() << "'" << error.what() << "' does not mention '" << word << "'";
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace test
}  // namespace voxpace
