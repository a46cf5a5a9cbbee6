#include "io/tiff/layout.hpp"

#include <algorithm>
#include <charconv>
#include <pugixml.hpp>

#include "core/fail.hpp"
#include "core/shape.hpp"

namespace voxpace::io {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr double micrometres_per_mm = 1000;

/// The number that `text` starts with.
template <class T>
T number_in(std::string_view text, T otherwise) {
  std::from_chars(text.data(), text.data() + text.size(), otherwise);
  return otherwise;
}

i64 extent_in(std::string_view text, std::string_view name) {
  const i64 extent = text.empty() ? 1 : number_in<i64>(text, 0);
  if (extent < 1) fail<FileError>("damaged: '{}' in its description is not a size", name);
  return extent;
}

double seconds_in(std::string_view unit) {
  if (unit.empty() || unit == "s" || unit == "sec") return 1;
  if (unit == "ms" || unit == "msec") return 1e-3;
  if (unit == "h" || unit == "hour") return 3600;
  return unit == "min" ? 60 : no_step;
}

struct Steps {
  double x = no_step;
  double y = no_step;
  double z = no_step;
  double t = no_step;

  double along(char letter) const {
    const std::size_t index = std::string_view("XYZT").find(letter);
    const double step = index == npos ? no_step : std::array{x, y, z, t}[index];
    return is_step(step) ? step : no_step;
  }
};

Steps steps_by_tags(const TiffPages& pages) { return {pages.width * pages.unit, pages.height * pages.unit}; }

void set_spacing(TiffLayout& layout, const Steps& steps) {
  if (!is_step(steps.x) || !is_step(steps.y)) return;
  for (const char letter : layout.axes) layout.spacing.push_back(steps.along(letter));
}

/// Pages along the given axes, less those of one element.
TiffLayout stacked(const TiffPages& pages, std::string_view letters, const Dims& extents,
                   const Steps& steps) {
  TiffLayout layout;
  for (int axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] == 1) continue;
    layout.shape.push_back(extents[axis]);
    layout.axes += letters[axis];
  }
  for (const i64 extent : pages.shape) layout.shape.push_back(extent);
  layout.axes += pages.axes;
  set_spacing(layout, steps);
  return layout;
}

TiffLayout plain_stack(const TiffPages& pages) {
  return stacked(pages, "Q", {pages.count}, steps_by_tags(pages));
}

TiffLayout parse_imagej(std::string_view text, const TiffPages& pages) {
  const auto value = [&](std::string_view key) -> std::string_view {
    const std::size_t line = text.find(fmt::format("\n{}=", key));
    if (line == npos) return {};
    const std::string_view rest = text.substr(line + key.size() + 2);
    return rest.substr(0, rest.find_first_of("\r\n"));
  };
  const auto extent = [&](std::string_view key) { return extent_in(value(key), key); };
  const auto unit = [&](std::string_view key) {
    const std::string_view name = value(key).empty() ? value("unit") : value(key);
    return name.empty() ? pages.unit : millimetres_in(name);
  };
  const Steps steps{pages.width * unit("unit"), pages.height * unit("yunit"),
                    std::abs(number_in(value("spacing"), 1.0)) * unit("zunit"),
                    number_in(value("finterval"), no_step) * seconds_in(value("tunit"))};

  Dims extents{extent("frames"), extent("slices"), extent("channels")};
  if (pages.axes == "CYX" && extents[2] == pages.shape[0]) extents[2] = 1;  // they lie within the pages
  const i64 planes = std::max(pages.count, extent("images"));
  // Like ImageJ, fall back on a plain stack where the hyperstack is too small.
  TiffLayout layout = element_count(extents) < planes ? stacked(pages, "Q", {planes}, steps)
                                                      : stacked(pages, "TZC", extents, steps);
  layout.is_palette_a_tint = true;
  return layout;
}

/// Child elements by name, with any namespace prefix.
std::vector<pugi::xml_node> children(pugi::xml_node parent, std::string_view name) {
  std::vector<pugi::xml_node> found;
  for (const pugi::xml_node child : parent) {
    const std::string_view full = child.name();
    if (full.substr(full.find(':') + 1) == name) found.push_back(child);
  }
  return found;
}

/// Follows the TiffData elements, each of which puts a run of pages at a run of planes.
std::vector<i64> ome_page_order(pugi::xml_node pixels, std::string_view letters, const Dims& extents) {
  const std::vector<pugi::xml_node> runs = children(pixels, "TiffData");
  if (runs.empty()) return {};
  const i64 count = element_count(extents);
  std::vector<i64> plane_of_page(count, -1);
  std::vector<bool> is_filled(count);
  const auto require = [](bool holds) {
    if (!holds) fail<FileError>("damaged: its OME description does not give each plane one page");
  };
  for (const pugi::xml_node run : runs) {
    i64 plane = 0;
    for (int axis = 0; axis < extents.size(); ++axis) {
      const i64 index = run.attribute(fmt::format("First{}", letters[axis]).c_str()).as_llong();
      require(index >= 0 && index < extents[axis]);
      plane = plane * extents[axis] + index;
    }
    i64 page = run.attribute("IFD").as_llong();
    i64 length = run.attribute("PlaneCount").as_llong(run.attribute("IFD").empty() ? count : 1);
    for (; length > 0; --length, ++page, ++plane) {
      require(page >= 0 && page < count && plane < count && plane_of_page[page] < 0 && !is_filled[plane]);
      plane_of_page[page] = plane;
      is_filled[plane] = true;
    }
  }
  require(std::ranges::count(plane_of_page, -1) == 0);
  return plane_of_page;
}

TiffLayout parse_ome(std::string_view text, const TiffPages& pages) {
  pugi::xml_document document;
  const pugi::xml_parse_result parsed = document.load_buffer(text.data(), text.size());
  if (!parsed) fail<FileError>("damaged: its OME description is not XML: {}", parsed.description());
  const std::vector<pugi::xml_node> images = children(document.document_element(), "Image");
  if (images.empty()) return plain_stack(pages);
  if (images.size() > 1) fail<FileError>("it holds {} OME images: save one alone", images.size());
  const std::vector<pugi::xml_node> all_pixels = children(images[0], "Pixels");
  const pugi::xml_node pixels = all_pixels.empty() ? pugi::xml_node() : all_pixels[0];
  const auto value = [&](const std::string& name, const char* otherwise = "") -> std::string_view {
    return pixels.attribute(name.c_str()).as_string(otherwise);
  };

  const std::string_view order = value("DimensionOrder");
  if (!order.starts_with("XY") || !std::ranges::is_permutation(order, std::string_view("XYZCT")))
    fail<FileError>("damaged: its OME description has no DimensionOrder");
  const std::string letters(order.rbegin(), order.rend() - 2);
  const i64 samples = pages.axes == "YX" ? 1 : pages.shape[static_cast<int>(pages.axes.find('C'))];
  Dims extents;
  for (const char letter : letters) {
    const std::string name = fmt::format("Size{}", letter);
    extents.push_back(std::max<i64>(extent_in(value(name), name) / (letter == 'C' ? samples : 1), 1));
  }
  if (element_count(extents) != pages.count) {
    fail<FileError>("truncated, or one of a set: its OME description has {} planes, but it has {} pages",
                    element_count(extents), pages.count);
  }
  const auto size = [&](const std::string& name) {
    return number_in(value(name), no_step) * millimetres_in(value(name + "Unit", "um"));
  };
  TiffLayout layout =
      stacked(pages, letters, extents,
              {size("PhysicalSizeX"), size("PhysicalSizeY"), size("PhysicalSizeZ"),
               number_in(value("TimeIncrement"), no_step) * seconds_in(value("TimeIncrementUnit"))});
  layout.plane_of_page = ome_page_order(pixels, letters, extents);
  layout.is_palette_a_tint = true;
  return layout;
}

/// The inside of the flat list or plain string that is a key's value.
std::string_view json_value(std::string_view text, std::string_view key, char open, char close) {
  const std::string quoted = fmt::format("\"{}\":", key);
  const std::size_t at = text.find(quoted);
  const std::size_t start = at == npos ? npos : text.find_first_not_of(' ', at + quoted.size());
  if (start == npos || text[start] != open) return {};
  text.remove_prefix(start + 1);
  return text.substr(0, text.find(close));
}

std::vector<std::string_view> json_list(std::string_view text, std::string_view key) {
  std::vector<std::string_view> items;
  text = json_value(text, key, '[', ']');
  for (std::size_t at = text.find_first_not_of(", "); at != npos;
       at = text.find_first_not_of(", ", text.find(',', at))) {
    items.push_back(text.substr(at));
  }
  return items;
}

TiffLayout parse_json(std::string_view text, const TiffPages& pages) {
  TiffLayout layout;
  for (const std::string_view item : json_list(text, "shape"))
    layout.shape.push_back(extent_in(item, "shape"));
  const i64 size = element_count(layout.shape);
  const i64 page_size = element_count(pages.shape);
  // Pages that were appended one by one each have a description of their own.
  if (layout.shape.empty() || size % page_size != 0 || size / page_size < pages.count)
    return plain_stack(pages);

  const auto rank = static_cast<std::size_t>(layout.shape.size());
  for (const char letter : json_value(text, "axes", '"', '"'))
    layout.axes += std::string_view("XYZTCS").find(letter) == npos ? 'Q' : letter;
  std::ranges::replace(layout.axes, 'S', 'C');
  if (layout.axes.size() != rank) {
    layout.axes.assign(rank, 'Q');
    if (rank >= pages.axes.size() &&
        std::equal(pages.shape.begin(), pages.shape.end(), layout.shape.end() - pages.shape.size())) {
      layout.axes.replace(rank - pages.axes.size(), npos, pages.axes);
    }
  }
  const std::vector<std::string_view> steps = json_list(text, "spacing_mm");
  if (steps.size() != rank) {
    set_spacing(layout, steps_by_tags(pages));
    return layout;
  }
  for (const std::string_view step : steps) layout.spacing.push_back(number_in(step, no_step));
  return layout;
}

/// An image as pages along some of the axes T, Z and C.
struct Hyperstack {
  const Image& image;
  i64 samples;
  /// The axes before Y.
  std::string letters;

  i64 extent(char letter) const {
    const std::size_t axis = (letters + "YX").find(letter);
    return axis == npos ? 1 : image.data.shape()[static_cast<int>(axis)];
  }
  i64 pages() const { return extent('T') * extent('Z') * extent('C'); }
  /// `format` with the step along an axis, in micrometres or seconds, or nothing if it has none.
  std::string with_step(fmt::format_string<double> format, char letter) const {
    const double step = image.step_along(letter) * (letter == 'T' ? 1 : micrometres_per_mm);
    return is_step(step) ? fmt::format(format, double{step}) : "";
  }
};

std::string imagej_description(const Hyperstack& stack) {
  std::string text =
      fmt::format("ImageJ=1.11a\nimages={}\nchannels={}\nslices={}\nframes={}\nhyperstack=true\n",
                  stack.pages(), stack.extent('C'), stack.extent('Z'), stack.extent('T'));
  if (stack.samples == 0) text += "mode=grayscale\n";
  const double unit = imagej_unit(stack.image);
  if (is_step(stack.image.step_along('X'))) text += unit == 1 ? "unit=mm\n" : "unit=um\n";
  const double depth = stack.image.step_along('Z') / unit;
  if (is_step(depth)) text += fmt::format("spacing={}\n", depth);
  return text + stack.with_step("finterval={}\n", 'T');
}

std::string ome_description(const Hyperstack& stack) {
  const DType dtype = stack.image.data.dtype();
  std::string_view type = dtype == DType::boolean ? "uint8" : name_of(dtype);
  if (type.starts_with("float")) type = dtype == DType::float32 ? "float" : "double";
  std::string order(stack.letters.rbegin(), stack.letters.rend());
  for (const char letter : {'Z', 'C', 'T'}) {
    if (order.find(letter) == npos) order += letter;
  }
  const i64 samples = std::max<i64>(stack.samples, 1);
  std::string text = fmt::format(
      R"(<?xml version="1.0" encoding="UTF-8"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06">)"
      R"(<Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XY{}" Type="{}" Interleaved="{}" )"
      R"(SizeX="{}" SizeY="{}" SizeZ="{}" SizeC="{}" SizeT="{}")",
      order, type, samples > 1, stack.extent('X'), stack.extent('Y'), stack.extent('Z'),
      stack.extent('C') * samples, stack.extent('T'));
  text += stack.with_step(R"( PhysicalSizeX="{}")", 'X') + stack.with_step(R"( PhysicalSizeY="{}")", 'Y') +
          stack.with_step(R"( PhysicalSizeZ="{}")", 'Z') + stack.with_step(R"( TimeIncrement="{}")", 'T') +
          ">";
  for (i64 channel = 0; channel < stack.extent('C'); ++channel)
    text += fmt::format(R"(<Channel ID="Channel:0:{}" SamplesPerPixel="{}"/>)", channel, samples);
  return text + fmt::format(R"(<TiffData IFD="0" PlaneCount="{}"/></Pixels></Image></OME>)", stack.pages());
}

std::string json_description(const Image& image, i64 samples) {
  std::string shape;
  std::string spacing;
  for (const i64 extent : image.data.shape()) shape += fmt::format(", {}", extent);
  for (const double step : image.spacing) spacing += is_step(step) ? fmt::format(", {}", step) : ", null";
  std::string text = fmt::format(R"({{"shape": [{}])", shape.substr(2));
  if (std::string axes = image.axes; axes.find_first_not_of('Q') != npos) {
    if (samples > 0) axes.back() = 'S';
    text += fmt::format(R"(, "axes": "{}")", axes);
  }
  if (!spacing.empty()) text += fmt::format(R"(, "spacing_mm": [{}])", spacing.substr(2));
  return text + "}";
}

}  // namespace

TiffLayout parse_tiff_description(std::string_view description, const TiffPages& pages) {
  if (description.starts_with("ImageJ=")) return parse_imagej(description, pages);
  if (description.starts_with('{')) return parse_json(description, pages);
  const bool is_ome = description.find("<OME") != npos || description.find(":OME ") != npos;
  return is_ome && description.starts_with('<') ? parse_ome(description, pages) : plain_stack(pages);
}

double imagej_unit(const Image& image) { return image.step_along('X') < 0.1 ? 1 / micrometres_per_mm : 1; }

std::string tiff_description_of(const Image& image, i64 samples, bool wants_ome) {
  const DType dtype = image.data.dtype();
  const int leading = image.data.rank() - (samples > 0 ? 3 : 2);
  Hyperstack stack{image, samples, image.axes.substr(0, leading)};
  const std::string_view plane = std::string_view(image.axes).substr(leading, 2);
  if (wants_ome) {
    // OME has no unknown axes, so they take the names that are free.
    for (const char letter : {'Z', 'T', 'C'}) {
      const std::size_t unknown = stack.letters.rfind('Q');
      if (unknown != npos && stack.letters.find(letter) == npos) stack.letters[unknown] = letter;
    }
  }
  const auto count = [&](char letter) { return std::min<i64>(std::ranges::count(stack.letters, letter), 1); };
  const bool fits_ome = count('T') + count('Z') + count('C') == leading &&
                        (plane == "YX" || (wants_ome && plane == "QQ")) && dtype != DType::int64 &&
                        dtype != DType::uint64;
  if (wants_ome) {
    if (fits_ome) return ome_description(stack);
    fail<FileError>("OME-TIFF cannot hold {} with axes {}: write a plain .tif or .nrrd instead",
                    name_of(dtype), image.axes);
  }

  // Readers of ImageJ's and OME's forms drop axes of one element, and take no palette for colours.
  const bool has_lone_axis =
      std::count(image.data.shape().begin(), image.data.shape().begin() + leading, 1) > 0;
  const bool is_plain = image.spacing.empty() && (leading == 0 || has_lone_axis);
  if (!fits_ome || is_plain || !image.palette.empty()) return json_description(image, samples);
  const bool has_imagej_type =
      samples == 0 ? dtype == DType::uint8 || dtype == DType::uint16 || dtype == DType::float32
                   : dtype == DType::uint8 && samples == 3;
  const bool has_imagej_order = std::ranges::is_sorted(
      stack.letters, {}, [](char letter) { return std::string_view("TZC").find(letter); });
  const bool lacks_depth = count('Z') > 0 && !image.spacing.empty() && !is_step(image.step_along('Z'));
  return has_imagej_type && has_imagej_order && !lacks_depth ? imagej_description(stack)
                                                             : ome_description(stack);
}

}  // namespace voxpace::io
