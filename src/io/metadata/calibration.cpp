#include "io/metadata/calibration.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "core/numbers.hpp"

namespace voxpace::io {

Array decoded(const View& codes, DType dtype, FunctionRef<double(unsigned)> value_of) {
  Array values(dtype, codes.shape());
  const auto look_up = [&]<class Code, class T>(const Code* first, T* results) {
    std::vector<T> table(std::numeric_limits<Code>::max() + 1);
    for (unsigned code = 0; code < table.size(); ++code) table[code] = static_cast<T>(value_of(code));
    std::transform(first, first + codes.size(), results, [&](Code code) { return table[code]; });
  };
  visit_dtype(dtype, [&]<class T>(T) {
    size_of(codes.dtype()) == 1 ? look_up(codes.data<const u8>(), values.data<T>())
                                : look_up(codes.data<const u16>(), values.data<T>());
  });
  return values;
}

Array widened_halves(const View& halves) {
  return decoded(halves, DType::float32, [](unsigned bits) {
    // A sign, 5 bits of exponent and 10 of fraction.
    const auto exponent = static_cast<int>(bits >> 10 & 31);
    const unsigned fraction = bits & 1023;
    double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
    if (exponent == 31) size = fraction == 0 ? HUGE_VAL : std::nan("");
    return bits >> 15 == 0 ? size : -size;
  });
}

}  // namespace voxpace::io
