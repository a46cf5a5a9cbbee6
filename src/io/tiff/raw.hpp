#pragma once

// Tags that libtiff does not give: those of EXIF data, which is a TIFF without pixels, and those that it
// drops or fills in as it reads a page.

#include <optional>
#include <string_view>

#include "core/numbers.hpp"

namespace voxpace::io {

/// The bytes of a TIFF or BigTIFF. Whatever lies past their end reads as 0.
class RawTiff {
 public:
  explicit RawTiff(std::string_view bytes) : bytes_(bytes) {}

  u64 first_directory() const { return is_big() ? number(8, 8) : number(4, 4); }

  /// The value of a tag that holds one small integer, in the directory at this offset.
  std::optional<int> short_tag(u64 directory, u16 tag) const {
    constexpr u64 long_type = 4;
    const u64 word = is_big() ? 8 : 4;
    const u64 count_bytes = is_big() ? 8 : 2;
    // An entry is a tag, a type, a count and a value.
    u64 entry = directory + count_bytes;
    for (u64 left = number(directory, count_bytes); left > 0 && entry < bytes_.size(); --left) {
      if (number(entry, 2) == tag)
        return static_cast<u16>(number(entry + 4 + word, number(entry + 2, 2) == long_type ? 4 : 2));
      entry += 4 + 2 * word;
    }
    return std::nullopt;
  }

 private:
  bool is_big() const { return number(2, 2) == 43; }

  u64 number(u64 at, u64 size) const {
    if (at > bytes_.size() || size > bytes_.size() - at) return 0;
    u64 value = 0;
    for (u64 i = 0; i < size; ++i)
      value = value << 8 | static_cast<u8>(bytes_[at + (bytes_[0] == 'M' ? i : size - 1 - i)]);
    return value;
  }

  std::string_view bytes_;
};

}  // namespace voxpace::io
