#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

namespace voxpace {

/// Any byte but 0 is true. This makes them all 1, so that bools can be handled as uint8.
inline void normalize_bools(std::span<std::byte> bools) {
  for (std::byte& value : bools) value = std::min(value, std::byte{1});
}

}  // namespace voxpace
