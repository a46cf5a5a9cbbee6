#include "storage/crc32.hpp"

#include <array>

namespace voxpace {
namespace {

constexpr u32 polynomial = 0xedb88320;
constexpr std::size_t stride = 16;

/// tables[n][b] is the remainder of byte b followed by n zeros, so that `stride` look-ups need not wait for
/// one another.
constexpr auto tables = [] {
  std::array<std::array<u32, 256>, stride> remainders{};
  for (u32 byte = 0; byte < 256; ++byte) {
    u32 remainder = byte;
    for (auto& table : remainders) {
      for (int bit = 0; bit < 8; ++bit) remainder = remainder >> 1 ^ (remainder & 1) * polynomial;
      table[byte] = remainder;
    }
  }
  return remainders;
}();

}  // namespace

u32 crc32(std::span<const std::byte> bytes, u32 earlier) {
  u32 crc = ~earlier;
  for (; bytes.size() >= stride; bytes = bytes.subspan(stride)) {
    u32 next = 0;
    for (std::size_t i = 0; i < stride; ++i) {
      const u32 carried = i < sizeof(crc) ? crc >> 8 * i & 0xff : 0;
      next ^= tables[stride - 1 - i][std::to_integer<u32>(bytes[i]) ^ carried];
    }
    crc = next;
  }
  for (const std::byte byte : bytes) crc = crc >> 8 ^ tables[0][(crc ^ std::to_integer<u32>(byte)) & 0xff];
  return ~crc;
}

}  // namespace voxpace
