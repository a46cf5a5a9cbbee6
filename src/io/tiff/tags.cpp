#include "io/tiff/tags.hpp"

#include <algorithm>
#include <cstring>

#include "io/tiff/dialects.hpp"

namespace voxpace::io {
namespace {

/// What must stay the same for a tag to hold.
enum class Needs : u8 { nothing, space, quantity, description };

constexpr std::pair<u32, Needs> kept_tags[]{
    {TIFFTAG_ARTIST, Needs::nothing},
    {TIFFTAG_COPYRIGHT, Needs::nothing},
    {TIFFTAG_DATETIME, Needs::nothing},
    {TIFFTAG_DOCUMENTNAME, Needs::nothing},
    {TIFFTAG_MAKE, Needs::nothing},
    {TIFFTAG_MODEL, Needs::nothing},
    {TIFFTAG_RICHTIFFIPTC, Needs::nothing},
    {TIFFTAG_XMLPACKET, Needs::space},  // XMP, which may repeat the orientation
    {33550, Needs::space},              // GeoTIFF's pixel scale
    {33922, Needs::space},              // its tie points
    {34264, Needs::space},              // its transformation
    {34735, Needs::space},              // its keys
    {34736, Needs::space},              // their numbers
    {34737, Needs::space},              // their text
    {50844, Needs::space},              // a satellite's rational polynomials
    {TIFFTAG_WHITEPOINT, Needs::quantity},
    {TIFFTAG_PRIMARYCHROMATICITIES, Needs::quantity},
    {42112, Needs::quantity},  // GDAL's band names, scales and units
    {42113, Needs::quantity},  // its value for no data
    {imagej_sizes_tag, Needs::description},
    {imagej_blocks_tag, Needs::description}};

std::optional<TiffTags::Tag> read_tag(TIFF* tiff, u32 code) {
  const TIFFField* field = TIFFFindField(tiff, code, TIFF_ANY);
  if (field == nullptr) return std::nullopt;
  // libtiff gives a count of 16 or 32 bits, or none where the tag has text or a fixed count.
  const char* values = nullptr;
  u32 count = 0;
  u16 short_count = 0;
  const bool passes_count = TIFFFieldPassCount(field) != 0;
  if (!passes_count) {
    TIFFGetField(tiff, code, &values);
  } else if (TIFFFieldReadCount(field) == TIFF_VARIABLE2) {
    TIFFGetField(tiff, code, &count, &values);
  } else {
    TIFFGetField(tiff, code, &short_count, &values);
    count = short_count;
  }
  if (values == nullptr) return std::nullopt;
  const TIFFDataType type = TIFFFieldDataType(field);
  if (!passes_count) count = type == TIFF_ASCII ? std::strlen(values) + 1 : TIFFFieldReadCount(field);
  const auto size = static_cast<std::size_t>(TIFFFieldSetGetSize(field));
  return TiffTags::Tag{code, type, count, std::string(values, count * size)};
}

void write_tag(TiffFile& file, const TiffTags::Tag& tag) {
  if (TIFFFindField(file.get(), tag.code, TIFF_ANY) == nullptr) {
    static std::string name = "copied";
    const TIFFFieldInfo info{tag.code, TIFF_VARIABLE2, TIFF_VARIABLE2, tag.type, FIELD_CUSTOM, 1,
                             1,        name.data()};
    file.check(TIFFMergeFieldInfo(file.get(), &info, 1) == 0);
  }
  TIFFFieldPassCount(TIFFFindField(file.get(), tag.code, TIFF_ANY)) != 0
      ? file.set(tag.code, tag.count, tag.bytes.data())
      : file.set(tag.code, tag.bytes.data());
}

/// All the reds, then the greens, then the blues.
std::vector<u16> colour_map_of(const TiffFile& file, const PageFormat& page) {
  std::array<u16*, 3> parts{};
  std::vector<u16> map;
  if (file.tag<u16>(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_PALETTE && page.samples == 1 && page.bits <= 16 &&
      TIFFGetField(file.get(), TIFFTAG_COLORMAP, parts.data(), &parts[1], &parts[2]) != 0) {
    for (const u16* part : parts) map.insert(map.end(), part, part + (1 << page.bits));
  }
  return map;
}

Alpha alpha_of(const TiffFile& file, const PageFormat& page, Colours colours, const RawTiff& raw) {
  // OpenCV does not say what its fourth channel is.
  if (colours == Colours::rgb && page.samples == 4 &&
      !raw.short_tag(TIFFCurrentDirOffset(file.get()), TIFFTAG_EXTRASAMPLES))
    return Alpha::straight;
  u16 count = 0;
  u16* kinds = nullptr;
  TIFFGetField(file.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
  if (count == 0 || kinds[count - 1] == EXTRASAMPLE_UNSPECIFIED) return Alpha::none;
  return kinds[count - 1] == EXTRASAMPLE_ASSOCALPHA ? Alpha::premultiplied : Alpha::straight;
}

void write_colours(TiffFile& file, const Image& image, const PageFormat& page) {
  const Look& look = image.look;
  const auto* source = image.source.as<TiffTags>();
  std::vector<u16> map;
  if (source && image.source.has_same_quantity && page.samples == 1 && page.bits == source->page.bits &&
      page.sample_format == source->page.sample_format) {
    map = source->tint;
  }
  if (!look.palette.empty()) map.assign(3 << page.bits, 0);
  const std::size_t size = map.size() / 3;
  for (std::size_t i = 0; i < look.palette.size(); ++i) {
    for (std::size_t part = 0; part < 3; ++part) map.at(part * size + i) = look.palette[i][part] * 0x101;
  }
  if (!map.empty()) {
    file.set(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_PALETTE);
    file.set(TIFFTAG_COLORMAP, map.data(), &map[size], &map[2 * size]);
    return;
  }

  const i64 alphas = look.alpha == Alpha::none || page.samples == 1 ? 0 : 1;
  int photometric = look.colours == Colours::white_is_zero ? PHOTOMETRIC_MINISWHITE : PHOTOMETRIC_MINISBLACK;
  i64 colours = 1;
  if (is_rgb(image, page.samples)) std::tie(photometric, colours) = std::pair(PHOTOMETRIC_RGB, 3);
  if (look.colours == Colours::inks)
    std::tie(photometric, colours) = std::pair(PHOTOMETRIC_SEPARATED, page.samples - alphas);
  file.set(TIFFTAG_PHOTOMETRIC, photometric);
  std::vector<u16> extras(page.samples - colours, EXTRASAMPLE_UNSPECIFIED);
  if (extras.empty()) return;
  if (alphas > 0)
    extras.back() = look.alpha == Alpha::straight ? EXTRASAMPLE_UNASSALPHA : EXTRASAMPLE_ASSOCALPHA;
  file.set(TIFFTAG_EXTRASAMPLES, static_cast<int>(extras.size()), extras.data());
}

bool is_kept(const Description& description, const Image& image) {
  const TiffTags* source = source_with_same_pages(image);
  return source != nullptr && source->description && source->description->text == description.text;
}

/// ImageJ's description names its own unit. Otherwise it is the centimetre.
void write_resolution(TiffFile& file, const Image& image, const PageFormat& page,
                      const Description& description) {
  const int y_axis = image.data.rank() - (page.samples > 1 && !page.is_planar ? 3 : 2);
  const bool is_for_imagej = description.dialect == Dialect::imagej;
  const double length = is_for_imagej ? imagej_unit(image) : 10;
  const auto along = [&](int axis) {
    return is_in_space(image.axes[axis]) ? length / image.step(axis) : no_step;
  };
  std::array resolution{along(y_axis + 1), along(y_axis)};
  int unit = is_for_imagej ? RESUNIT_NONE : RESUNIT_CENTIMETER;

  const auto* source = image.source.as<TiffTags>();
  const bool has_no_size = !is_step(resolution[0]) && image.source.has_same_space;
  if (source && (has_no_size || (is_for_imagej && is_kept(description, image)))) {
    resolution = {source->resolution[0], source->resolution[1]};
    unit = source->resolution_unit;
  }
  // The tags hold fractions of 32 bits.
  const auto fits = [](double each) { return each > 1e-9 && each < 4e9; };
  if (!std::ranges::all_of(resolution, fits)) return;
  file.set(TIFFTAG_RESOLUTIONUNIT, unit);
  file.set(TIFFTAG_XRESOLUTION, resolution[0]);
  file.set(TIFFTAG_YRESOLUTION, resolution[1]);
}

}  // namespace

std::string_view TiffTags::bytes_of(u32 code) const {
  const auto tag = std::ranges::find(others, code, &Tag::code);
  return tag == others.end() ? std::string_view() : tag->bytes;
}

TiffTags read_tags(const TiffFile& file, const PageFormat& page,
                   const std::optional<Description>& description) {
  TiffTags tags{.page = page,
                .description = description,
                .is_big_endian = TIFFIsBigEndian(file.get()) != 0,
                .resolution = {file.tag<f32>(TIFFTAG_XRESOLUTION), file.tag<f32>(TIFFTAG_YRESOLUTION)},
                .resolution_unit = file.tag<u16>(TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH)};
  const Dialect dialect = description ? description->dialect : Dialect::none;
  if (dialect == Dialect::imagej || dialect == Dialect::ome || page.dtype() != DType::uint8)
    tags.tint = colour_map_of(file, page);
  for (const auto& [code, needs] : kept_tags) {
    if (std::optional<TiffTags::Tag> tag = read_tag(file.get(), code)) tags.others.push_back(std::move(*tag));
  }
  return tags;
}

Look read_look(const TiffFile& file, const TiffTags& tags, const RawTiff& raw) {
  const PageFormat& page = tags.page;
  Look look{.colours = Colours::grey, .packed_bits = page.bits < 8 ? static_cast<int>(page.bits) : 0};
  const u16 photometric = file.tag<u16>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  if (photometric == PHOTOMETRIC_MINISWHITE) look.colours = Colours::white_is_zero;
  if (photometric == PHOTOMETRIC_RGB || photometric == PHOTOMETRIC_YCBCR) look.colours = Colours::rgb;
  if (photometric == PHOTOMETRIC_SEPARATED) look.colours = Colours::inks;
  look.alpha = alpha_of(file, page, look.colours, raw);
  if (const std::optional<TiffTags::Tag> profile = read_tag(file.get(), TIFFTAG_ICCPROFILE))
    look.icc_profile = profile->bytes;

  const std::vector<u16> map = tags.tint.empty() ? colour_map_of(file, page) : std::vector<u16>();
  const std::size_t size = map.size() / 3;
  for (std::size_t i = 0; i < size; ++i) {
    const auto high_byte = [&](std::size_t part) { return static_cast<u8>(map[part * size + i] >> 8); };
    look.palette.push_back({high_byte(0), high_byte(1), high_byte(2), 255});
  }
  return look;
}

const TiffTags* source_with_same_pages(const Image& image) {
  const auto* source = image.source.as<TiffTags>();
  return source != nullptr && image.source.has_same_axes && source->page.ends(image.data.shape()) ? source
                                                                                                  : nullptr;
}

void write_page_tags(TiffFile& file, const Image& image, const PageFormat& page,
                     const Description& description) {
  write_colours(file, image, page);
  write_resolution(file, image, page, description);
  if (const std::string& profile = image.look.icc_profile; !profile.empty())
    file.set(TIFFTAG_ICCPROFILE, static_cast<u32>(profile.size()), profile.data());
}

void write_file_tags(TiffFile& file, const Image& image, const Description& description) {
  if (!description.text.empty()) file.set(TIFFTAG_IMAGEDESCRIPTION, description.text.c_str());
  const auto* source = image.source.as<TiffTags>();
  if (!source) return;
  for (const TiffTags::Tag& tag : source->others) {
    const Needs needs = std::ranges::find(kept_tags, tag.code, &std::pair<u32, Needs>::first)->second;
    if ((needs == Needs::space && !image.source.has_same_space) ||
        (needs == Needs::quantity && !image.source.has_same_quantity) ||
        (needs == Needs::description && !is_kept(description, image))) {
      continue;
    }
    write_tag(file, tag);
  }
}

}  // namespace voxpace::io
