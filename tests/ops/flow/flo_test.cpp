#include "voxpace/io/flo.hpp"

#include <fstream>
#include <limits>

#include "support/arrays.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

using namespace std::string_view_literals;

TEST(FlowFile, HasMiddleburysLayoutAndMarksUnknownVectors) {
  constexpr f32 nan = std::numeric_limits<f32>::quiet_NaN();
  const TemporaryFolder folder;
  io::write_flo(folder / "a.flo", array_of<f32>({1, -2, nan, 0}, {1, 2, 2}));
  std::string bytes(64, '\0');
  bytes.resize(std::ifstream(folder / "a.flo", std::ios::binary).read(bytes.data(), 64).gcount());
  EXPECT_EQ(bytes, "PIEH\2\0\0\0\1\0\0\0\0\0\x80\x3f\0\0\0\xc0\xf9\x02\x15\x50\xf9\x02\x15\x50"sv);
  EXPECT_TRUE(same_bits(io::read_flo(folder / "a.flo"), array_of<f32>({1, -2, nan, nan}, {1, 2, 2})));
}

TEST(FlowFile, RefusesWhatIsNoField) {
  const TemporaryFolder folder;
  const auto refuses = [&](std::string_view bytes, std::string_view cause) {
    std::ofstream(folder / "bad.flo", std::ios::binary) << bytes;
    return throws<FileError>([&] { io::read_flo(folder / "bad.flo"); }, {"bad.flo", cause});
  };
  EXPECT_TRUE(refuses("PIEH", "truncated"));
  EXPECT_TRUE(refuses("a text of some length", "not a .flo"));
  EXPECT_TRUE(refuses("PIEH\xff\xff\xff\xff\1\0\0\0"sv, "-1 by 1"));
  EXPECT_TRUE(refuses("PIEH\0\0\1\0\0\0\1\0data"sv, "truncated"));
  EXPECT_TRUE(
      throws<FileError>([&] { io::write_flo(folder / "a.flo", Array::zeros(DType::float32, {2, 2})); }));
}

}  // namespace
}  // namespace voxpace::test
