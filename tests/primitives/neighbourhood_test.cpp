#include "primitives/neighbourhood.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace voxpace {
namespace {

Stencil stencil_of(const Neighbourhood& options, const Dims& shape = {9, 9}) {
  return resolve(options, DType::uint8, shape);
}

i64 sample_count(const Stencil& stencil) {
  i64 count = 0;
  for (const Chord& chord : stencil.chords()) count += chord.length;
  return count;
}

TEST(Neighbourhood, BoxesFollowSciPysOrigin) {
  const Stencil box = stencil_of({.size = {4, 3}, .origin = {0, -1}, .axes = {-1, 0}}, {9, 9, 9});
  EXPECT_EQ(box.before, (Dims{0, 0, 2}));
  EXPECT_EQ(box.after, (Dims{2, 0, 1}));
  EXPECT_EQ(box.transposed({2, 0, 1}).reflected().after, (Dims{2, 0, 0}));
  EXPECT_EQ(box.reach()[0].halo, 2);
}

TEST(Neighbourhood, BallsHoldTheSamplesOnTheirSurface) {
  EXPECT_EQ(sample_count(stencil_of({.radius = {5}})), 81);
  EXPECT_EQ(sample_count(stencil_of({.radius = {25}, .origin = {3}})), 1961);
  EXPECT_EQ(sample_count(stencil_of({.radius = {0.3}, .spacing = {0.1}})), 29);
  EXPECT_EQ(sample_count(stencil_of({.radius = {2}, .spacing = {2, 1, 1}}, {9, 9, 9})), 15);
  EXPECT_EQ(stencil_of({.radius = {std::sqrt(3.0)}}, {9, 9, 9}).kind, Stencil::Kind::box);
}

TEST(Neighbourhood, FootprintsBecomeChords) {
  const float elements[] = {1, 0, 0.5F, 0, 2, 1};
  const Stencil stencil = stencil_of({.footprint = View::host(elements, {2, 3})});
  const std::vector<Chord> chords = stencil.chords();
  ASSERT_EQ(chords.size(), 3);
  EXPECT_EQ(chords[1].start, (Dims{-1, 1}));
  EXPECT_EQ(chords[2].start, (Dims{0, 0}));
  EXPECT_EQ(chords[2].length, 2);
  EXPECT_EQ(stencil.reflected().chords()[0].start, (Dims{0, -1}));
  EXPECT_EQ(stencil.transposed({1, 0}).chords().size(), 3);
}

TEST(Neighbourhood, RefusesBadOptions) {
  const u8 zeros[] = {0, 0};
  const std::vector<Neighbourhood> bad{{},
                                       {.size = {3}, .radius = {1}},
                                       {.size = {0}},
                                       {.size = {3, 3, 3}},
                                       {.radius = {-1}},
                                       {.radius = {NAN}},
                                       {.radius = {1}, .spacing = {0}},
                                       {.footprint = View::host(zeros, {2})},
                                       {.footprint = View::host(zeros, {1, 2})},
                                       {.size = {4}, .origin = {2}},
                                       {.size = {3}, .mode = {BorderMode::constant}, .cval = 256}};
  for (const Neighbourhood& options : bad) EXPECT_THROW(stencil_of(options), ValueError);
  EXPECT_THROW(stencil_of({.radius = {1e300}}).chords(), ValueError);
}

}  // namespace
}  // namespace voxpace
