#include "io/tiff/deflate.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>

#include "core/fail.hpp"

namespace voxpace::io {

i64 inflated_size(std::string_view stream, std::span<const u8> likely) {
  u32 checksum = 0;
  for (const char byte : stream.substr(stream.size() - std::min(stream.size(), sizeof checksum)))
    checksum = checksum << 8 | static_cast<u8>(byte);
  if (checksum == adler32_z(1, likely.data(), likely.size())) return std::ssize(likely);

  z_stream state{.next_in = reinterpret_cast<const Bytef*>(stream.data())};
  if (inflateInit(&state) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ender(&state, inflateEnd);
  std::array<Bytef, 64 * KiB> ignored{};
  int status = Z_OK;
  while (status == Z_OK) {
    state.avail_in = static_cast<uInt>(std::min<u64>(stream.size() - state.total_in, GiB));
    state.next_out = ignored.data();
    state.avail_out = ignored.size();
    status = inflate(&state, Z_NO_FLUSH);
  }
  if (status != Z_STREAM_END) fail<FileError>("damaged: the compressed data is invalid");
  return static_cast<i64>(state.total_out);
}

}  // namespace voxpace::io
