#pragma once

#include <cstddef>
#include <span>

#include "core/numbers.hpp"

namespace voxpace {

/// The CRC-32 of zlib and PNG. `earlier` is that of the bytes before these.
u32 crc32(std::span<const std::byte> bytes, u32 earlier = 0);

}  // namespace voxpace
