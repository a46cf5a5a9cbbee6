#pragma once

// The tags that say how a TIFF looks, and those that an output keeps from the TIFF that it came from.

#include "io/tiff/file.hpp"
#include "io/tiff/layout.hpp"
#include "io/tiff/raw.hpp"

namespace voxpace::io {

struct TiffTags {
  /// One that is copied without being understood.
  struct Tag {
    u32 code;
    TIFFDataType type;
    u32 count;
    /// The values as libtiff holds them in memory.
    std::string bytes;
  };

  PageFormat page;
  std::optional<Description> description;
  bool is_big_endian = false;
  /// Pixels per unit along x and y, or 0.
  std::array<f32, 2> resolution{};
  u16 resolution_unit = RESUNIT_INCH;
  /// The reds, greens and blues of a palette that only tints the values.
  std::vector<u16> tint = {};
  std::vector<Tag> others = {};

  /// The bytes of one of the others, or nothing.
  std::string_view bytes_of(u32 code) const;
};

/// ImageJ's blocks of labels, colour tables and overlays, which are in the file's byte order.
inline constexpr u32 imagej_sizes_tag = 50838;
inline constexpr u32 imagej_blocks_tag = 50839;

/// Of the current page.
TiffTags read_tags(const TiffFile& file, const PageFormat& page,
                   const std::optional<Description>& description);
Look read_look(const TiffFile& file, const TiffTags& tags, const RawTiff& raw);

/// The tags of the TIFF that an image came from, if it is still a stack of the same pages. Otherwise null.
const TiffTags* source_with_same_pages(const Image& image);

/// Sets the tags of the look and the resolution on the current page.
void write_page_tags(TiffFile& file, const Image& image, const PageFormat& page,
                     const Description& description);
/// Sets those that only the first page has.
void write_file_tags(TiffFile& file, const Image& image, const Description& description);

}  // namespace voxpace::io
