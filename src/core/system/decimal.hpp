#pragma once

#include <charconv>
#include <type_traits>

namespace voxpace {

/// std::from_chars for float and double, by way of a POSIX C library.
template <class Real>
std::from_chars_result read_decimal_in_c(const char* first, const char* last, Real& value);

/// std::from_chars, which Apple's library lacks for floating point before macOS 26.
template <class T>
std::from_chars_result read_decimal(const char* first, const char* last, T& value) {
#ifdef __APPLE__
  constexpr bool is_in_library = std::is_integral_v<T>;
#else
  constexpr bool is_in_library = true;
#endif
  if constexpr (is_in_library) {
    return std::from_chars(first, last, value);
  } else {
    return read_decimal_in_c(first, last, value);
  }
}

}  // namespace voxpace
