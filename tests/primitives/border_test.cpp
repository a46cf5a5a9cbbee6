#include "primitives/border.hpp"

#include <gtest/gtest.h>

#include <string>

namespace voxpace {
namespace {

/// The line, with seven samples on either side.
std::string padded(BorderMode mode, const std::string& line) {
  const Border border = border_of(mode, std::ssize(line));
  std::string all;
  for (i64 position = -7; position < border.length + 7; ++position)
    all += is_constant_at(&border, position) ? '.' : line.at(repeated_anywhere(&border, position));
  return all;
}

TEST(Border, GoesOnForSeveralLengths) {
  EXPECT_EQ(padded(BorderMode::reflect, "abc"), "aabccbaabccbaabcc");
  EXPECT_EQ(padded(BorderMode::mirror, "abc"), "bcbabcbabcbabcbab");
  EXPECT_EQ(padded(BorderMode::wrap, "abc"), "cabcabcabcabcabca");
  EXPECT_EQ(padded(BorderMode::nearest, "abc"), "aaaaaaaabcccccccc");
  EXPECT_EQ(padded(BorderMode::constant, "abc"), ".......abc.......");
  EXPECT_EQ(padded(BorderMode::mirror, "a"), std::string(15, 'a'));
}

}  // namespace
}  // namespace voxpace
