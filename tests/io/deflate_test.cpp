#include "io/file/deflate.hpp"

#include <gtest/gtest.h>
#include <zlib.h>

#include <memory>
#include <vector>

namespace voxpace::io {
namespace {

/// Zeros with a few ones, like the rows of a label image after PNG's filter.
std::vector<u8> sparse_bytes(i64 count) {
  std::vector<u8> bytes(count);
  for (i64 i = 1; i < count; i += 23) bytes[i] = 1;
  return bytes;
}

TEST(Deflate, ZlibReadsItBackAtAnyLength) {
  for (const i64 length : {i64{0}, i64{1}, i64{8}, i64{9}, i64{17}, i64{300}, deflate_piece_bytes + 1}) {
    const std::vector<u8> data = sparse_bytes(length);
    const std::vector<u8> stream = zlib_stream_of(data);
    std::vector<u8> back(length + 1);
    auto size = static_cast<uLongf>(back.size());
    ASSERT_EQ(uncompress(back.data(), &size, stream.data(), static_cast<uLong>(stream.size())), Z_OK)
        << length;
    back.resize(size);
    EXPECT_EQ(back, data);
  }
}

TEST(Deflate, BytesDoNotDependOnWhereItsMemoryLies) {
  const std::vector<u8> data = sparse_bytes(100);
  const std::vector<u8> first = zlib_stream_of(data);
  std::vector<std::unique_ptr<u8[]>> taken(1000);
  for (auto& block : taken) {
    block = std::make_unique_for_overwrite<u8[]>(64 * KiB);
    ASSERT_EQ(zlib_stream_of(data), first);
  }
}

}  // namespace
}  // namespace voxpace::io
