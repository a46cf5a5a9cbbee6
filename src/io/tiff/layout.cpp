#include "io/tiff/layout.hpp"

#include <tiff.h>

#include <algorithm>

#include "io/metadata/text.hpp"
#include "io/tiff/dialects.hpp"
#include "io/tiff/tags.hpp"

namespace voxpace::io {
namespace {

constexpr auto npos = std::string_view::npos;

bool is_ome(std::string_view text) {
  return text.starts_with('<') && (text.find("<OME") != npos || text.find(":OME ") != npos);
}

/// Without OME's word, the pages of each format are one image, until a description begins another. Thumbnails
/// belong to none.
std::vector<i64> chosen_pages(std::span<const Page> pages, std::optional<i64> choice, i64& image_count) {
  std::vector<std::vector<i64>> images;
  for (i64 index = 0; index < std::ssize(pages); ++index) {
    if (index > 0 && pages[index].is_thumbnail) continue;
    const Page& page = pages[index];
    const auto same = std::ranges::find(images.rbegin(), images.rend(), page.format,
                                        [&](const auto& each) { return pages[each[0]].format; });
    (same == images.rend() || begins_named_stack(page) ? images.emplace_back() : *same).push_back(index);
  }
  image_count = std::ssize(images);
  const i64 other = images[image_count > 1 ? 1 : 0][0];
  const std::string why = pages[other].format == pages[0].format
                              ? fmt::format("page {} begins another stack", other)
                              : fmt::format("page 0 is {} but page {} is {}", pages[0].format.text(), other,
                                            pages[other].format.text());
  return images[chosen_image(choice, image_count, "images, as " + why)];
}

bool fits_imagej(DType dtype, const PageFormat& page) {
  if (page.samples > 1) return dtype == DType::uint8 && page.samples == 3 && !page.is_planar;
  return dtype == DType::uint8 || dtype == DType::uint16 || dtype == DType::float32;
}

bool fits_ome(DType dtype) { return dtype != DType::int64 && dtype != DType::uint64; }

/// The description of the TIFF that an image came from, if it still holds.
std::optional<Description> kept_description(const Image& image, const PageFormat& page) {
  const TiffTags* source = source_with_same_pages(image);
  if (!source || !source->description) return std::nullopt;
  const auto& [dialect, text] = *source->description;
  const DType dtype = image.data.dtype();
  if (dialect == Dialect::ome)
    return fits_ome(dtype) ? std::optional(Description{dialect, with_ome_type(text, dtype)}) : std::nullopt;
  const bool imagej_holds =
      image.source.has_same_quantity &&
      (fits_imagej(dtype, page) || dtype == DType::int16 || dtype == source->page.dtype());
  return dialect != Dialect::imagej || imagej_holds ? source->description : std::nullopt;
}

}  // namespace

bool PageFormat::is_half() const { return sample_format == SAMPLEFORMAT_IEEEFP && bits == 16; }

DType PageFormat::dtype() const {
  if (is_half()) return DType::uint16;
  if (sample_format == SAMPLEFORMAT_UINT && bits >= 1 && bits < 16)
    return bits <= 8 ? DType::uint8 : DType::uint16;
  const bool is_real = sample_format >= SAMPLEFORMAT_UINT && sample_format <= SAMPLEFORMAT_IEEEFP;
  const char kind = is_real ? "uif"[sample_format - 1] : '?';
  for (int each = 0; each <= static_cast<int>(DType::float64); ++each) {
    const auto dtype = static_cast<DType>(each);
    if (name_of(dtype).front() == kind && 8 * size_of(dtype) == bits) return dtype;
  }
  fail<FileError>("its {}-bit samples of format {} are not supported: save it as integers or float32", bits,
                  sample_format);
}

std::string PageFormat::axes() const {
  if (samples == 1) return "YX";
  return is_planar ? "CYX" : "YXC";
}

Dims PageFormat::shape() const {
  if (samples == 1) return {rows, columns};
  return is_planar ? Dims{samples, rows, columns} : Dims{rows, columns, samples};
}

bool PageFormat::ends(const Dims& whole) const {
  const Dims own = shape();
  return whole.size() >= own.size() && std::equal(own.begin(), own.end(), whole.end() - own.size());
}

std::string PageFormat::text() const {
  return fmt::format(
      "{} {}{}{}", is_half() ? "float16" : name_of(dtype()), to_string(shape()),
      is_white_zero ? " with 0 for white" : "",
      orientation == ORIENTATION_TOPLEFT ? "" : fmt::format(" in orientation {}", orientation));
}

std::vector<double> Steps::along(std::string_view letters) const {
  std::vector<double> steps;
  for (const char letter : letters) {
    const std::size_t index = std::string_view("XYZT").find(letter);
    steps.push_back(index == npos ? no_step : std::array{x, y, z, t}[index]);
  }
  return steps;
}

Layout stacked(const PageFormat& page, std::string_view letters, const Dims& extents, const Steps& steps) {
  Layout layout;
  for (int axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] == 1) continue;
    layout.shape.push_back(extents[axis]);
    layout.image.axes += letters[axis];
  }
  for (const i64 extent : page.shape()) layout.shape.push_back(extent);
  layout.image.axes += page.axes();
  layout.image.spacing = steps.along(layout.image.axes);
  return layout;
}

Layout plain_stack(const Page& first, i64 count) {
  return stacked(first.format, "Q", {count}, {first.width * first.unit, first.height * first.unit});
}

i64 extent_in(std::string_view text, std::string_view name) {
  const i64 extent = text.empty() ? 1 : number_in<i64>(text, 0);
  if (extent < 1) fail<FileError>("damaged: '{}' in its description is not a size", name);
  return extent;
}

i64 Hyperstack::extent(char letter) const {
  const std::size_t axis = letters.find(letter);
  return axis == npos ? 1 : image.data.shape()[static_cast<int>(axis)];
}

Layout layout_of(std::span<const Page> pages, const Input& input) {
  const bool has_xml = is_ome(pages[0].description);
  if (std::optional<Layout> layout = has_xml ? parse_ome(pages, input) : std::nullopt) return *layout;

  i64 image_count = 0;
  std::vector<i64> chosen = chosen_pages(pages, input.choice, image_count);
  const Page& first = pages[chosen[0]];
  Layout layout;
  if (first.description.starts_with("ImageJ=")) {
    layout = parse_imagej(first, std::ssize(chosen));
  } else if (first.description.starts_with('{')) {
    layout = parse_json(first, std::ssize(chosen));
  } else {
    layout = plain_stack(first, std::ssize(chosen));
    if (!has_xml && image_count == 1) layout.description = {Dialect::none, first.description};
  }
  layout.pages = std::move(chosen);
  layout.image.source.image_count = image_count;
  return layout;
}

Description description_of(const Image& image, const PageFormat& page, bool wants_ome) {
  const std::optional<Description> kept = kept_description(image, page);
  if (kept && (!wants_ome || kept->dialect == Dialect::ome)) return *kept;

  const DType dtype = image.data.dtype();
  const int leading = image.data.rank() - page.shape().size();
  Hyperstack stack{image, page, image.axes.substr(0, leading)};
  const std::string_view plane = std::string_view(image.axes).substr(leading + (page.is_planar ? 1 : 0), 2);
  if (wants_ome) {
    // OME has no unknown axes, so they take the names that are free.
    for (const char letter : {'Z', 'T', 'C'}) {
      const std::size_t unknown = stack.letters.rfind('Q');
      if (unknown != npos && stack.letters.find(letter) == npos) stack.letters[unknown] = letter;
    }
  }
  const auto count = [&](char letter) { return stack.letters.find(letter) == npos ? 0 : 1; };
  const bool is_hyperstack = count('T') + count('Z') + count('C') == leading && fits_ome(dtype) &&
                             (plane == "YX" || (wants_ome && plane.find_first_of("TC") == npos));
  if (wants_ome) {
    if (is_hyperstack) return {Dialect::ome, ome_description(stack)};
    fail<FileError>("OME-TIFF cannot hold {} with axes {}: write a plain .tif or .nrrd instead",
                    name_of(dtype), image.axes);
  }

  // Readers of ImageJ's and OME's forms drop axes of one element, and take no palette or inks for colours.
  const bool has_lone_axis =
      std::count(image.data.shape().begin(), image.data.shape().begin() + leading, 1) > 0;
  const bool is_plain = image.spacing.empty() && image.channels.empty() && image.value_unit.empty() &&
                        (leading == 0 || has_lone_axis);
  if (!is_hyperstack || is_plain || !image.look.palette.empty() || image.look.colours == Colours::inks)
    return {Dialect::json, json_description(image, page)};

  const bool has_imagej_order = std::ranges::is_sorted(
      stack.letters, {}, [](char letter) { return std::string_view("TZC").find(letter); });
  // ImageJ has a size along every axis in space, or along none.
  const auto has_step = [&](char letter) { return is_step(image.step_along(letter)); };
  const bool has_imagej_steps =
      has_step('Y') == has_step('X') && (count('Z') == 0 || has_step('Z') == has_step('X'));
  if (fits_imagej(dtype, page) && has_imagej_order && has_imagej_steps && image.channels.empty())
    return {Dialect::imagej, imagej_description(stack)};
  return {Dialect::ome, ome_description(stack)};
}

}  // namespace voxpace::io
