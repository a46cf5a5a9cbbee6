#ifndef _WIN32

#include "core/system/decimal.hpp"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <string>
#ifdef __APPLE__
#include <xlocale.h>
#endif

namespace voxpace {

template <class Real>
std::from_chars_result read_decimal_in_c(const char* first, const char* last, Real& value) {
  // Unlike from_chars, C takes a blank or a plus in front, hexadecimal, and the locale's decimal point.
  const auto ends_it = [](unsigned char each) {
    return std::isspace(each) != 0 || std::tolower(each) == 'x';
  };
  const std::string text(first, std::find_if(first, last, ends_it));
  static auto* const plain = newlocale(LC_ALL_MASK, "C", nullptr);

  char* end = nullptr;
  Real number = 0;
  errno = 0;
  if constexpr (std::is_same_v<Real, float>) {
    number = strtof_l(text.c_str(), &end, plain);
  } else {
    number = strtod_l(text.c_str(), &end, plain);
  }
  if (end == text.c_str() || text.starts_with('+')) return {first, std::errc::invalid_argument};
  const char* const rest = first + (end - text.c_str());
  if (errno == ERANGE && (number == 0 || std::isinf(number))) return {rest, std::errc::result_out_of_range};
  value = number;
  return {rest, std::errc()};
}

template std::from_chars_result read_decimal_in_c(const char*, const char*, float&);
template std::from_chars_result read_decimal_in_c(const char*, const char*, double&);

}  // namespace voxpace

#endif
