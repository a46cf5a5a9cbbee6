#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/numbers.hpp"

namespace voxpace::io {

/// Rows as TIFF and PNG store them. Values of under 8 bits are packed, highest first, and each row starts a
/// new byte.
inline std::vector<u8> packed_rows(std::span<const u8> values, i64 columns, i64 bits, bool swap_bytes) {
  if (bits >= 8) {
    std::vector<u8> bytes(values.begin(), values.end());
    for (auto value = bytes.begin(); swap_bytes && value != bytes.end(); value += bits / 8)
      std::reverse(value, value + bits / 8);
    return bytes;
  }
  const i64 row_bytes = ceil_div(columns * bits, 8);
  std::vector<u8> bytes(std::ssize(values) / columns * row_bytes);
  for (i64 i = 0; i < std::ssize(values); ++i) {
    const i64 bit = i % columns * bits;
    bytes[i / columns * row_bytes + bit / 8] |= values[i] << (8 - bits - bit % 8);
  }
  return bytes;
}

}  // namespace voxpace::io
