#pragma once

// libtiff stops inflating a strip once it has enough bytes, short of the checksum. Damage then goes unseen,
// and with libdeflate the end of the strip is left unwritten.

#include <span>
#include <string_view>

#include "core/numbers.hpp"

namespace voxpace::io {

/// How many bytes a zlib stream holds. Throws FileError if it is damaged. `likely` saves the work of
/// inflating it, if that is what it holds.
i64 inflated_size(std::string_view stream, std::span<const u8> likely);

}  // namespace voxpace::io
