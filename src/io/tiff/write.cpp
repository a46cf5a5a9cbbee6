#include <algorithm>

#include "core/shape.hpp"
#include "io/file/deflate.hpp"
#include "io/file/packed_rows.hpp"
#include "io/file/progress.hpp"
#include "io/tiff/tags.hpp"

namespace voxpace::io {
namespace {

constexpr i64 most_samples = std::numeric_limits<u16>::max();
/// With room for data that deflate makes larger.
constexpr i64 most_classic_bytes = 4000 * MiB;
constexpr i64 tag_bytes_per_page = 2 * KiB;

int sample_format_of(DType dtype) {
  const char kind = name_of(dtype).front();
  if (kind == 'f') return SAMPLEFORMAT_IEEEFP;
  return kind == 'i' ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
}

/// Colours lie within a page, and so do channels that come last or that came so from a TIFF.
PageFormat page_for(const Image& image) {
  const Dims& shape = image.data.shape();
  const DType dtype = image.data.dtype();
  const Look& look = image.look;
  const bool looks_like_rgb = image.axes == "QQQ" && dtype == DType::uint8 && shape.back() == 3;
  const bool has_colours =
      look.colours == Colours::rgb || look.colours == Colours::inks || look.alpha != Alpha::none;
  bool is_interleaved = looks_like_rgb || (image.axes.ends_with("XC") && shape.size() > 2);
  bool is_planar = has_colours && image.axes.ends_with("CYX") && look.palette.empty();
  if (const TiffTags* source = source_with_same_pages(image)) {
    is_planar = source->page.is_planar;
    is_interleaved = source->page.samples > 1 && !is_planar;
  }
  is_interleaved &= shape.back() > 1 && shape.back() <= most_samples;
  const int y_axis = shape.size() - (is_interleaved ? 3 : 2);
  PageFormat page{.rows = shape[y_axis],
                  .columns = shape[y_axis + 1],
                  .bits = 8 * size_of(dtype),
                  .sample_format = sample_format_of(dtype),
                  .is_planar = is_planar};
  if (is_interleaved || is_planar) page.samples = shape[is_planar ? y_axis - 1 : y_axis + 2];
  return page;
}

void set_format(TiffFile& file, const PageFormat& page, i64 strip_rows, bool is_deflated) {
  file.set(TIFFTAG_IMAGEWIDTH, static_cast<u32>(page.columns));
  file.set(TIFFTAG_IMAGELENGTH, static_cast<u32>(page.rows));
  file.set(TIFFTAG_ROWSPERSTRIP, static_cast<u32>(strip_rows));
  file.set(TIFFTAG_SAMPLESPERPIXEL, static_cast<int>(page.samples));
  file.set(TIFFTAG_BITSPERSAMPLE, static_cast<int>(page.bits));
  file.set(TIFFTAG_SAMPLEFORMAT, page.sample_format);
  file.set(TIFFTAG_PLANARCONFIG, page.is_planar ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG);
  file.set(TIFFTAG_COMPRESSION, is_deflated ? COMPRESSION_ADOBE_DEFLATE : COMPRESSION_NONE);
}

}  // namespace

void check_tiff(DType /*dtype*/, const Dims& shape) {
  if (shape.size() < 2 || element_count(shape) == 0 ||
      std::ranges::max(shape) > std::numeric_limits<i32>::max()) {
    fail<FileError>("TIFF cannot hold shape {}, only pages of rows and columns: write .npy instead",
                    to_string(shape));
  }
}

void write_tiff(const Output& output, const Image& given) {
  // TIFF has no transparent colour. A grey level or an index stays as it is, as it may be a label.
  const Image image = given.look.transparent_colour.size() > 1 ? in_colour(given) : given;
  const Array& data = image.data;
  PageFormat page = page_for(image);
  const Description description = description_of(image, page, ending_of(output.name.stem()) == ".ome");
  if (description.dialect != Dialect::imagej && description.dialect != Dialect::ome && page.samples == 1)
    page.bits = bits_to_store(image);
  const i64 planes = page.is_planar ? page.samples : 1;
  const i64 row_bytes = page.columns * page.samples / planes * size_of(data.dtype());
  const i64 pages = data.size() / element_count(page.shape());
  const i64 strip_rows = std::clamp<i64>(deflate_piece_bytes / row_bytes, 1, page.rows);

  const i64 page_tag_bytes = tag_bytes_per_page + std::ssize(image.look.icc_profile);
  const bool is_big =
      ending_of(output.name) == ".btf" || data.nbytes() + pages * page_tag_bytes > most_classic_bytes;
  std::string mode = is_big ? "w8" : "w";
  if (const auto* source = image.source.as<TiffTags>();
      source != nullptr && !source->bytes_of(imagej_blocks_tag).empty())
    mode += source->is_big_endian ? 'b' : 'l';
  TiffFile file(output.file, mode.c_str());
  const ByteView bytes(data.data<const u8>(), data.nbytes());
  // Pillow cannot read every kind of colour planes unless they are compressed.
  const bool is_deflated = should_deflate(page.is_planar || is_worth_deflating(bytes));

  // Every page's tags come first, as ImageJ assumes that uncompressed planes lie back to back.
  for (i64 index = 0; index < pages; ++index) {
    set_format(file, page, strip_rows, is_deflated);
    write_page_tags(file, image, page, description);
    if (index == 0) write_file_tags(file, image, description);
    file.check(TIFFWriteCheck(file.get(), /*tiles=*/0, "voxpace") != 0 &&
               TIFFWriteDirectory(file.get()) != 0);
  }

  const i64 strips_per_plane = ceil_div(page.rows, strip_rows);
  const i64 strips_per_page = planes * strips_per_plane;
  const bool swap_bytes = TIFFIsByteSwapped(file.get()) != 0;
  const auto encode = [&](i64 strip) {
    const i64 top = strip % strips_per_plane * strip_rows;
    const ByteView rows = bytes.subspan((strip / strips_per_plane * page.rows + top) * row_bytes,
                                        std::min(strip_rows, page.rows - top) * row_bytes);
    std::vector<u8> stored = packed_rows(rows, page.columns, page.bits, swap_bytes);
    return is_deflated ? zlib_stream_of(stored) : stored;
  };
  for_each_piece(pages * strips_per_page, encode, [&](i64 strip, ByteView stored) {
    const auto in_page = static_cast<u32>(strip % strips_per_page);
    if (in_page == 0)
      file.check((strip == 0 ? TIFFSetDirectory(file.get(), 0) : TIFFReadDirectory(file.get())) != 0);
    file.check(TIFFWriteRawStrip(file.get(), in_page, const_cast<u8*>(stored.data()), std::ssize(stored)) >=
               0);
    if (in_page + 1 == strips_per_page) file.check(TIFFForceStrileArrayWriting(file.get()) != 0);
    report_progress("writing", strip + 1, pages * strips_per_page);
  });
}

}  // namespace voxpace::io
