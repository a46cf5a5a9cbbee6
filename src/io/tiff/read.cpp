#include <algorithm>
#include <cstring>
#include <map>

#include "core/shape.hpp"
#include "io/file/progress.hpp"
#include "io/metadata/calibration.hpp"
#include "io/metadata/note.hpp"
#include "io/metadata/orientation.hpp"
#include "io/tiff/decode.hpp"
#include "io/tiff/dialects.hpp"
#include "io/tiff/tags.hpp"

namespace voxpace::io {
namespace {

/// The unit of the current page's resolution in millimetres, if that gives the size of what was pictured.
double resolution_unit_of(const TiffFile& file, const RawTiff& raw) {
  constexpr int millimetre = 4;  // tifffile's, as is the next
  constexpr int micrometre = 5;
  constexpr f32 inch = 25.4F;
  switch (raw.short_tag(TIFFCurrentDirOffset(file.get()), TIFFTAG_RESOLUTIONUNIT).value_or(RESUNIT_INCH)) {
    case RESUNIT_CENTIMETER: return 10;
    case millimetre: return 1;
    case micrometre: return 1e-3;
    case RESUNIT_INCH: break;
    default: return no_step;
  }
  // Dots per inch are a wish for the printer. Only ITK writes a spacing so, and 1 mm where it has none.
  const bool is_from_itk = std::string_view(file.tag<const char*>(TIFFTAG_SOFTWARE, "")) == "InsightToolkit";
  const bool has_spacing =
      file.tag<f32>(TIFFTAG_XRESOLUTION) != inch || file.tag<f32>(TIFFTAG_YRESOLUTION) != inch;
  return is_from_itk && has_spacing ? 25.4 : no_step;
}

/// Some writers give only the first page an orientation, so a page without one takes that of the last.
PageFormat current_format(const TiffFile& file, int last_orientation) {
  const i64 samples = file.tag<u16>(TIFFTAG_SAMPLESPERPIXEL, 1);
  return {
      .rows = file.tag<u32>(TIFFTAG_IMAGELENGTH),
      .columns = file.tag<u32>(TIFFTAG_IMAGEWIDTH),
      .samples = samples,
      .bits = file.tag<u16>(TIFFTAG_BITSPERSAMPLE, 1),
      .sample_format = file.tag<u16>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT),
      .is_planar = samples > 1 && file.tag<u16>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE,
      .is_white_zero = file.tag<u16>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK) == PHOTOMETRIC_MINISWHITE,
      .orientation = file.tag<u16>(TIFFTAG_ORIENTATION, static_cast<u16>(last_orientation))};
}

/// Makes each page current in turn.
void for_each_page(TiffFile& file, FunctionRef<void(i64)> visit) {
  file.check(TIFFSetDirectory(file.get(), 0) != 0);
  for (i64 index = 0;; ++index) {
    visit(index);
    if (TIFFLastDirectory(file.get()) != 0) return;
    file.check(TIFFReadDirectory(file.get()) != 0);
  }
}

/// `ratio` is the most that any page's compression can shrink data by.
Array read_planes(TiffFile& file, const MappedFile& whole, const Layout& layout, const PageFormat& page,
                  i64 ratio) {
  const i64 size = element_count(layout.shape);
  const i64 planes = size / element_count(page.shape());
  if (planes > std::ssize(layout.pages)) {
    // Past 4 GB, ImageJ writes the tags of one page, and then all the planes back to back.
    if (layout.pages.size() > 1 || ratio > 1 || page.bits % 8 != 0 || TIFFIsTiled(file.get()) != 0)
      fail<FileError>("truncated: its description has {} planes, but it has {} pages", planes,
                      layout.pages.size());
    return whole.array_at(static_cast<i64>(TIFFGetStrileOffset(file.get(), 0)), page.dtype(), layout.shape,
                          TIFFIsByteSwapped(file.get()) != 0);
  }

  require_room(checked_product(size, page.bits) / 8, whole.size(), ratio);
  Array data(page.dtype(), layout.shape);
  std::map<i64, i64> plane_of_page;
  for (i64 plane = 0; plane < planes; ++plane) plane_of_page[layout.pages[plane]] = plane;
  i64 filled = 0;
  const auto advance = [&](i64 bytes) { report_progress("reading", filled += bytes, data.nbytes()); };
  for_each_page(file, [&](i64 index) {
    const auto found = plane_of_page.find(index);
    if (found == plane_of_page.end()) return;
    file.check(current_format(file, page.orientation) == page);
    read_page(file, page, whole, data.data<u8>() + found->second * (data.nbytes() / planes), advance);
  });
  file.check(filled == data.nbytes());
  return data;
}

void apply_imagej_tags(Image& image, const TiffTags& tags, std::string_view description) {
  const std::string_view size_bytes = tags.bytes_of(imagej_sizes_tag);
  std::vector<u32> sizes(size_bytes.size() / sizeof(u32));
  std::copy_n(size_bytes.begin(), sizes.size() * sizeof(u32), reinterpret_cast<char*>(sizes.data()));
  apply_imagej_blocks(image, tags.bytes_of(imagej_blocks_tag), sizes);
  apply_imagej_calibration(image, description);
}

}  // namespace

Image read_tiff(const Input& input) {
  const MappedFile whole(input.file);
  const RawTiff raw(whole.bytes());
  TiffFile file(input.file, "r");
  std::vector<Page> pages;
  i64 ratio = 1;
  for_each_page(file, [&](i64 index) {
    ratio = std::max(ratio, best_ratio(file));
    pages.push_back(
        {.format = current_format(file, index == 0 ? ORIENTATION_TOPLEFT : pages.back().format.orientation),
         .is_thumbnail = (file.tag<u32>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0,
         .description = file.tag<const char*>(TIFFTAG_IMAGEDESCRIPTION, ""),
         .width = 1.0 / file.tag<f32>(TIFFTAG_XRESOLUTION, 1),
         .height = 1.0 / file.tag<f32>(TIFFTAG_YRESOLUTION, 1),
         .unit = resolution_unit_of(file, raw)});
    file.check(element_count(pages.back().format.shape()) > 0);
  });
  const Layout layout = layout_of(pages, input);
  const Page& first = pages[layout.pages[0]];
  const PageFormat& page = first.format;

  file.check(TIFFSetDirectory(file.get(), static_cast<tdir_t>(layout.pages[0])) != 0);
  const auto tags = std::make_shared<const TiffTags>(read_tags(file, page, layout.description));
  Image image = layout.image;
  image.source.header = tags;
  image.look = read_look(file, *tags, raw);
  image.data = read_planes(file, whole, layout, page, ratio);
  if (page.is_half()) image.data = widened_halves(image.data);
  if (first.description.starts_with("ImageJ=")) apply_imagej_tags(image, *tags, first.description);
  apply_note(image, layout.note);

  if (page.orientation == ORIENTATION_TOPLEFT) return image;
  if (!page.ends(layout.shape))
    fail<FileError>("it has an orientation, but its description gives it another shape than its pages have");
  return upright(image, page.orientation, layout.shape.size() - (page.axes().ends_with('C') ? 3 : 2));
}

}  // namespace voxpace::io
