#include <algorithm>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "io/formats.hpp"
#include "io/progress.hpp"
#include "io/tiff/layout.hpp"
#include "io/tiff/file.hpp"

namespace voxpace::io {
namespace {

constexpr i64 strip_bytes = 256 * KiB;
constexpr i64 most_samples = std::numeric_limits<u16>::max();
/// With room for data that deflate makes larger.
constexpr i64 most_classic_bytes = 4000 * MiB;
constexpr i64 tag_bytes_per_page = 2 * KiB;

/// The extent of the last axis if it is to lie within a pixel, and otherwise 0.
i64 samples_of(const Image& image) {
  const i64 last = image.data.shape().back();
  const bool looks_like_rgb = image.axes == "QQQ" && image.data.dtype() == DType::uint8 && last == 3;
  return looks_like_rgb || (image.axes.ends_with("YXC") && last > 1 && last <= most_samples) ? last : 0;
}

void set_colours(TiffFile& file, const Image& image, i64 samples) {
  if (!image.palette.empty()) {
    std::array<std::array<u16, 256>, 3> map{};
    for (std::size_t channel = 0; channel < map.size(); ++channel) {
      for (std::size_t i = 0; i < image.palette.size(); ++i)
        map[channel].at(i) = static_cast<u16>(image.palette[i][channel] * 0x101);
    }
    file.set(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_PALETTE);
    file.set(TIFFTAG_COLORMAP, map[0].data(), map[1].data(), map[2].data());
    return;
  }
  const bool is_rgb = samples == (image.has_alpha ? 4 : 3);
  file.set(TIFFTAG_PHOTOMETRIC, is_rgb ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
  std::vector<u16> extras(samples - (is_rgb ? 3 : 1), EXTRASAMPLE_UNSPECIFIED);
  if (extras.empty()) return;
  if (image.has_alpha) extras.back() = EXTRASAMPLE_UNASSALPHA;
  file.set(TIFFTAG_EXTRASAMPLES, static_cast<int>(extras.size()), extras.data());
}

/// ImageJ's description names its own unit. Otherwise it is the centimetre.
void set_resolution(TiffFile& file, const Image& image, bool is_for_imagej) {
  const double unit = is_for_imagej ? imagej_unit(image) : 10;
  if (!is_step(image.step_along('X')) || !is_step(image.step_along('Y'))) return;
  file.set(TIFFTAG_RESOLUTIONUNIT, is_for_imagej ? RESUNIT_NONE : RESUNIT_CENTIMETER);
  file.set(TIFFTAG_XRESOLUTION, unit / image.step_along('X'));
  file.set(TIFFTAG_YRESOLUTION, unit / image.step_along('Y'));
}

int sample_format_of(DType dtype) {
  const char kind = name_of(dtype).front();
  if (kind == 'f') return SAMPLEFORMAT_IEEEFP;
  return kind == 'i' ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
}

}  // namespace

void check_tiff(DType /*dtype*/, const Dims& shape) {
  if (shape.size() < 2 || element_count(shape) == 0 ||
      std::ranges::max(shape) > std::numeric_limits<i32>::max()) {
    fail<FileError>("TIFF cannot hold shape {}, only pages of rows and columns: write .npy instead",
                    to_string(shape));
  }
}

void write_tiff(const Output& output, const Image& image) {
  const Array& data = image.data;
  const i64 inner = samples_of(image);
  const std::string description = tiff_description_of(image, inner, ending_of(output.name.stem()) == ".ome");
  const i64 samples = std::max<i64>(inner, 1);
  const int y_axis = data.rank() - (inner > 0 ? 3 : 2);
  const i64 rows = data.shape()[y_axis];
  const i64 columns = data.shape()[y_axis + 1];
  const i64 row_bytes = columns * samples * size_of(data.dtype());
  const i64 pages = data.nbytes() / (rows * row_bytes);
  const i64 strip_rows = std::clamp<i64>(strip_bytes / row_bytes, 1, rows);

  const bool is_big =
      ending_of(output.name) == ".btf" || data.nbytes() + pages * tag_bytes_per_page > most_classic_bytes;
  TiffFile file(output.file, is_big ? "w8" : "w");
  for (i64 page = 0; page < pages; ++page) {
    file.set(TIFFTAG_IMAGEWIDTH, static_cast<u32>(columns));
    file.set(TIFFTAG_IMAGELENGTH, static_cast<u32>(rows));
    file.set(TIFFTAG_ROWSPERSTRIP, static_cast<u32>(strip_rows));
    file.set(TIFFTAG_SAMPLESPERPIXEL, static_cast<int>(samples));
    file.set(TIFFTAG_BITSPERSAMPLE, static_cast<int>(8 * size_of(data.dtype())));
    file.set(TIFFTAG_SAMPLEFORMAT, sample_format_of(data.dtype()));
    file.set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    // ImageJ assumes that uncompressed planes lie back to back, but libtiff puts tags between them.
    file.set(TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
    file.set(TIFFTAG_ZIPQUALITY, 1);
    set_colours(file, image, samples);
    set_resolution(file, image, description.starts_with("ImageJ"));
    if (page == 0) file.set(TIFFTAG_IMAGEDESCRIPTION, description.c_str());
    for (i64 top = 0; top < rows; top += strip_rows) {
      file.check(TIFFWriteEncodedStrip(file.get(), static_cast<u32>(top / strip_rows),
                                       const_cast<std::byte*>(data.bytes()) + (page * rows + top) * row_bytes,
                                       std::min(strip_rows, rows - top) * row_bytes) >= 0);
      report_progress("writing", page * rows + std::min(top + strip_rows, rows), pages * rows);
    }
    file.check(TIFFWriteDirectory(file.get()) != 0);
  }
}

}  // namespace voxpace::io
