#include "io/tiff/decode.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>

#include "core/shape.hpp"
#include "io/tiff/raw.hpp"

namespace voxpace::io {
namespace {

/// How many bytes a zlib stream holds. `likely` saves the work of inflating it, if that is what it holds.
/// libtiff stops inflating a strip once it has enough bytes, short of the checksum. Damage then goes unseen,
/// and with libdeflate the end of the strip is left unwritten.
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

/// Refuses a page whose samples would come out as codes, and not as values.
void check_coding(TiffFile& file, const PageFormat& page, const RawTiff& raw) {
  const u16 compression = file.tag<u16>(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  switch (file.tag<u16>(TIFFTAG_PHOTOMETRIC)) {
    case PHOTOMETRIC_YCBCR:
      if (compression != COMPRESSION_JPEG || page.is_planar)
        fail<FileError>("its YCbCr colours are not supported: save it as RGB");
      file.set(TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
      break;
    case PHOTOMETRIC_PALETTE:
      if (page.samples > 1) fail<FileError>("its palette with opacity is not supported: save it as RGBA");
      break;
    case PHOTOMETRIC_CIELAB:
    case PHOTOMETRIC_ICCLAB:
    case PHOTOMETRIC_ITULAB: fail<FileError>("its Lab colours are not supported: save it as RGB");
    case PHOTOMETRIC_LOGL:
    case PHOTOMETRIC_LOGLUV: fail<FileError>("its LogLuv coding is not supported: save it as float32");
    default: break;
  }
  // libtiff and ImageJ pass over a predictor with other compressions, but tifffile undoes it.
  constexpr std::array with_predictor{COMPRESSION_LZW,  COMPRESSION_DEFLATE, COMPRESSION_ADOBE_DEFLATE,
                                      COMPRESSION_LZMA, COMPRESSION_ZSTD,    COMPRESSION_PIXARLOG};
  const int predictor =
      raw.short_tag(TIFFCurrentDirOffset(file.get()), TIFFTAG_PREDICTOR).value_or(PREDICTOR_NONE);
  if (predictor > PREDICTOR_NONE && std::ranges::count(with_predictor, compression) == 0) {
    fail<FileError>(
        "it has a predictor without a compression that takes one, so it may hold values or their "
        "differences: save it with deflate or LZW, or with no predictor");
  }
}

}  // namespace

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

void read_page(TiffFile& file, const PageFormat& page, const MappedFile& whole, u8* target,
               FunctionRef<void(i64)> advance) {
  TIFF* tiff = file.get();
  check_coding(file, page, RawTiff(whole.bytes()));
  // A strip is treated as a tile as wide as the page.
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

}  // namespace voxpace::io
