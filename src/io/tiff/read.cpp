#include <algorithm>

#include "core/fail.hpp"
#include "core/function_ref.hpp"
#include "core/shape.hpp"
#include "io/formats.hpp"
#include "io/mapping.hpp"
#include "io/progress.hpp"
#include "io/tiff/deflate.hpp"
#include "io/tiff/layout.hpp"
#include "io/tiff/file.hpp"

namespace voxpace::io {
namespace {

/// What the pages of a stack must have in common.
struct Page {
  i64 rows = 0;
  i64 columns = 0;
  i64 samples = 1;
  i64 bits = 1;
  int format = SAMPLEFORMAT_UINT;
  bool is_planar = false;

  bool operator==(const Page&) const = default;

  DType dtype() const {
    if (format == SAMPLEFORMAT_UINT && bits >= 1 && bits < 16)
      return bits <= 8 ? DType::uint8 : DType::uint16;
    const char kind = format >= SAMPLEFORMAT_UINT && format <= SAMPLEFORMAT_IEEEFP ? "uif"[format - 1] : '?';
    for (int each = 0; each <= static_cast<int>(DType::float64); ++each) {
      const auto dtype = static_cast<DType>(each);
      if (name_of(dtype).front() == kind && 8 * size_of(dtype) == bits) return dtype;
    }
    fail<FileError>("its {}-bit samples of format {} are not supported: save it as integers or float32", bits,
                    format);
  }
  Dims shape() const {
    if (samples == 1) return {rows, columns};
    return is_planar ? Dims{samples, rows, columns} : Dims{rows, columns, samples};
  }
  const char* axes() const {
    if (samples == 1) return "YX";
    return is_planar ? "CYX" : "YXC";
  }
};

Page current_page(const TiffFile& file) {
  return {.rows = file.tag<u32>(TIFFTAG_IMAGELENGTH),
          .columns = file.tag<u32>(TIFFTAG_IMAGEWIDTH),
          .samples = file.tag<u16>(TIFFTAG_SAMPLESPERPIXEL, 1),
          .bits = file.tag<u16>(TIFFTAG_BITSPERSAMPLE, 1),
          .format = file.tag<u16>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT),
          .is_planar = file.tag<u16>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE};
}

/// Makes each page current in turn, other than thumbnails after the first, and gives their number.
template <class Visit>
i64 for_each_page(TiffFile& file, const Visit& visit) {
  file.check(TIFFSetDirectory(file.get(), 0) != 0);
  for (i64 count = 0;;) {
    if (count == 0 || (file.tag<u32>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) == 0) visit(count++);
    if (TIFFLastDirectory(file.get()) != 0) return count;
    file.check(TIFFReadDirectory(file.get()) != 0);
  }
}

i64 best_ratio(const TiffFile& file) {
  switch (file.tag<u16>(TIFFTAG_COMPRESSION, COMPRESSION_NONE)) {
    case COMPRESSION_NONE: return 1;
    case COMPRESSION_PACKBITS: return 64;
    case COMPRESSION_DEFLATE:
    case COMPRESSION_ADOBE_DEFLATE: return best_deflate_ratio;
    case COMPRESSION_LZW: return 4096;
    default: return 32768;  // Zstandard's
  }
}

/// Widens values whose bits follow each other, highest first.
template <class T>
void unpack(const u8* packed, i64 bits, i64 count, T* values) {
  u32 held = 0;
  i64 held_bits = 0;
  for (i64 i = 0; i < count; ++i) {
    for (; held_bits < bits; held_bits += 8) held = held << 8 | *packed++;
    held_bits -= bits;
    values[i] = static_cast<T>(held >> held_bits & ((1U << bits) - 1));
  }
}

void copy_row(const u8* stored, i64 bits, i64 count, u8* values) {
  if (bits % 8 == 0) {
    std::copy_n(stored, count * bits / 8, values);
  } else if (bits < 8) {
    unpack(stored, bits, count, values);
  } else {
    unpack(stored, bits, count, reinterpret_cast<u16*>(values));
  }
}

/// Fills `decoded` from a strip or tile of the current page.
void read_tile(TiffFile& file, const MappedFile& whole, u32 index, std::span<u8> decoded) {
  TIFF* tiff = file.get();
  const u64 offset = TIFFGetStrileOffset(tiff, index);
  const u64 count = TIFFGetStrileByteCount(tiff, index);
  file.check(offset != 0 && count != 0);
  const auto decode = [&] {
    const auto read = TIFFIsTiled(tiff) != 0 ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
    file.check(read(tiff, index, decoded.data(), std::ssize(decoded)) == std::ssize(decoded));
  };
  decode();
  const u16 compression = file.tag<u16>(TIFFTAG_COMPRESSION);
  if (compression != COMPRESSION_DEFLATE && compression != COMPRESSION_ADOBE_DEFLATE) return;

  std::string stream(whole.bytes().substr(offset, count));
  if (file.tag<u16>(TIFFTAG_FILLORDER) == FILLORDER_LSB2MSB)
    TIFFReverseBits(reinterpret_cast<u8*>(stream.data()), std::ssize(stream));
  if (inflated_size(stream, decoded) == std::ssize(decoded)) return;
  // Some writers pad the last strip, which only zlib decodes to its end.
  file.set(TIFFTAG_DEFLATE_SUBCODEC, DEFLATE_SUBCODEC_ZLIB);
  decode();
}

/// Decodes the current page, and tells `advance` of each number of bytes that it fills. A strip is treated as
/// a tile as wide as the page.
void read_page(TiffFile& file, const Page& page, const MappedFile& whole, u8* target,
               FunctionRef<void(i64)> advance) {
  TIFF* tiff = file.get();
  if (file.tag<u16>(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR) {
    if (file.tag<u16>(TIFFTAG_COMPRESSION) != COMPRESSION_JPEG || page.is_planar)
      fail<FileError>("its YCbCr colours are not supported: save it as RGB");
    file.set(TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  }
  const bool is_tiled = TIFFIsTiled(tiff) != 0;
  const i64 width = is_tiled ? file.tag<u32>(TIFFTAG_TILEWIDTH) : page.columns;
  const i64 height = is_tiled ? file.tag<u32>(TIFFTAG_TILELENGTH)
                              : std::min<i64>(file.tag<u32>(TIFFTAG_ROWSPERSTRIP, ~0U), page.rows);
  file.check(width > 0 && height > 0 && file.tag<u32>(TIFFTAG_IMAGEDEPTH, 1) == 1);
  const i64 planes = page.is_planar ? page.samples : 1;
  const i64 samples = page.samples / planes;
  const i64 pixel_bytes = samples * size_of(page.dtype());
  const i64 row_bytes = ceil_div(checked_product(width * samples, page.bits), 8);
  require_room(checked_product(height, row_bytes), whole.size(), best_ratio(file));
  const Array tile(DType::uint8, {height, row_bytes});

  u32 index = 0;
  for (i64 plane = 0; plane < planes; ++plane) {
    for (i64 top = 0; top < page.rows; top += height) {
      const i64 rows = std::min(height, page.rows - top);
      for (i64 left = 0; left < page.columns; left += width, ++index) {
        read_tile(file, whole, index, tile.elements<u8>().first((is_tiled ? height : rows) * row_bytes));
        for (i64 y = 0; y < rows; ++y) {
          copy_row(tile.data<u8>() + y * row_bytes, page.bits, std::min(width, page.columns - left) * samples,
                   target + ((plane * page.rows + top + y) * page.columns + left) * pixel_bytes);
        }
      }
      advance(rows * page.columns * pixel_bytes);
    }
  }
}

std::vector<std::array<u8, 4>> palette_of(const TiffFile& file, const Page& page) {
  u16* red = nullptr;
  u16* green = nullptr;
  u16* blue = nullptr;
  if (file.tag<u16>(TIFFTAG_PHOTOMETRIC) != PHOTOMETRIC_PALETTE || page.dtype() != DType::uint8 ||
      page.samples != 1 || TIFFGetField(file.get(), TIFFTAG_COLORMAP, &red, &green, &blue) == 0) {
    return {};
  }
  std::vector<std::array<u8, 4>> palette(std::size_t{1} << page.bits);
  const auto high_byte = [](u16 value) { return static_cast<u8>(value >> 8); };
  for (std::size_t i = 0; i < palette.size(); ++i)
    palette[i] = {high_byte(red[i]), high_byte(green[i]), high_byte(blue[i]), 255};
  return palette;
}

bool has_alpha(const TiffFile& file, const Page& page) {
  u16 count = 0;
  u16* kinds = nullptr;
  TIFFGetField(file.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
  return count == 1 && kinds[0] == EXTRASAMPLE_UNASSALPHA && !page.is_planar &&
         page.format == SAMPLEFORMAT_UINT && (page.bits == 8 || page.bits == 16);
}

}  // namespace

Image read_tiff(const std::filesystem::path& path) {
  const MappedFile whole(path);
  TiffFile file(path, "rm");  // not mapped, so that a file that shrinks is an error
  const Page page = current_page(file);
  const DType dtype = page.dtype();
  file.check(element_count(page.shape()) > 0);
  const std::string description = file.tag<const char*>(TIFFTAG_IMAGEDESCRIPTION, "");
  Image image{.palette = palette_of(file, page),
              .packed_bits = page.bits < 8 ? static_cast<int>(page.bits) : 0,
              .has_alpha = has_alpha(file, page)};
  // Dots per inch are a wish for the printer, not the size of what was pictured.
  TiffPages pages{.shape = page.shape(),
                  .axes = page.axes(),
                  .width = 1.0 / file.tag<f32>(TIFFTAG_XRESOLUTION, 1),
                  .height = 1.0 / file.tag<f32>(TIFFTAG_YRESOLUTION, 1),
                  .unit = file.tag<u16>(TIFFTAG_RESOLUTIONUNIT) == RESUNIT_CENTIMETER ? 10 : no_step};
  i64 ratio = 1;
  pages.count = for_each_page(file, [&](i64 index) {
    ratio = std::max(ratio, best_ratio(file));
    if (const Page other = current_page(file); other != page) {
      fail<FileError>("its pages are not one stack: page 0 is {} {}, but page {} is {} {}", name_of(dtype),
                      to_string(page.shape()), index, name_of(other.dtype()), to_string(other.shape()));
    }
  });

  const TiffLayout layout = parse_tiff_description(description, pages);
  image.axes = layout.axes;
  image.spacing = layout.spacing;
  image.has_alpha &= image.axes.ends_with("XC");
  if (layout.is_palette_a_tint) image.palette.clear();
  const i64 size = element_count(layout.shape);
  const i64 planes = size / element_count(page.shape());
  if (planes > pages.count) {
    // Past 4 GB, ImageJ writes the tags of one page, and then all the planes back to back.
    if (pages.count > 1 || ratio > 1 || page.bits % 8 != 0 || TIFFIsTiled(file.get()) != 0)
      fail<FileError>("truncated: its description has {} planes, but it has {} pages", planes, pages.count);
    image.data = whole.array_at(static_cast<i64>(TIFFGetStrileOffset(file.get(), 0)), dtype, layout.shape,
                                TIFFIsByteSwapped(file.get()) != 0);
    return image;
  }

  require_room(checked_product(size, page.bits) / 8, whole.size(), ratio);
  image.data = Array(dtype, layout.shape);
  i64 filled = 0;
  const auto advance = [&](i64 bytes) { report_progress("reading", filled += bytes, image.data.nbytes()); };
  for_each_page(file, [&](i64 index) {
    file.check(index < planes && current_page(file) == page);
    const i64 plane = layout.plane_of_page.empty() ? index : layout.plane_of_page[index];
    read_page(file, page, whole, image.data.data<u8>() + plane * (image.data.nbytes() / planes), advance);
  });
  return image;
}

}  // namespace voxpace::io
