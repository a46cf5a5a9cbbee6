#include "core/system/decimal.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <string_view>

#if !defined(_WIN32) && !defined(__APPLE__)

namespace voxpace {
namespace {

template <class Real>
void expect_same_as_from_chars(std::string_view text) {
  SCOPED_TRACE(text);
  Real expected = 7;
  Real read = 7;
  EXPECT_EQ(read_decimal_in_c(text.data(), text.data() + text.size(), read),
            std::from_chars(text.data(), text.data() + text.size(), expected));
  EXPECT_TRUE(read == expected || (std::isnan(read) && std::isnan(expected))) << read;
}

TEST(Decimal, TheCLibraryReadsAsFromCharsDoes) {
  for (const std::string_view text :
       {"",   "0.1", "-2.5e3", ".5",   "5.",  "3mm",       "2px", "1e",   "1,5",   "1 2",
        " 1", "+1",  "-",      "0x10", "inf", "-Infinity", "nan", "1e39", "1e999", "1e-999"}) {
    expect_same_as_from_chars<float>(text);
    expect_same_as_from_chars<double>(text);
  }
  expect_same_as_from_chars<float>("1e-40");
  expect_same_as_from_chars<double>(std::string_view("1.2345").substr(0, 3));
}

}  // namespace
}  // namespace voxpace

#endif
