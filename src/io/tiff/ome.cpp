// OME's description is XML, with an Image element for each image of a set of files.

#include <algorithm>
#include <pugixml.hpp>
#include <set>
#include <sstream>

#include "core/shape.hpp"
#include "io/metadata/note.hpp"
#include "io/metadata/text.hpp"
#include "io/tiff/dialects.hpp"

namespace voxpace::io {
namespace {

using Node = pugi::xml_node;

constexpr double micrometres_per_mm = 1000;

/// Without any namespace prefix.
std::string_view name_of(Node node) {
  const std::string_view full = node.name();
  return full.substr(full.find(':') + 1);
}

std::vector<Node> children(Node parent, std::string_view name) {
  std::vector<Node> found;
  for (const Node each : parent) {
    if (name_of(each) == name) found.push_back(each);
  }
  return found;
}

Node child(Node parent, std::string_view name) {
  return parent.find_child([&](Node each) { return name_of(each) == name; });
}

void load(pugi::xml_document& document, std::string_view text) {
  const pugi::xml_parse_result parsed = document.load_buffer(text.data(), text.size());
  if (!parsed) fail<FileError>("damaged: its OME description is not XML: {}", parsed.description());
}

std::string text_of(const pugi::xml_document& document) {
  std::ostringstream text;
  text << R"(<?xml version="1.0" encoding="UTF-8"?>)";
  document.save(text, "", pugi::format_raw | pugi::format_no_declaration);
  return text.str();
}

void set(Node node, const std::string& name, const auto& value) {
  if (!node.attribute(name.c_str())) node.append_attribute(name.c_str());
  node.attribute(name.c_str()).set_value(fmt::format("{}", value).c_str());
}

std::string_view type_name(DType dtype) {
  if (dtype == DType::float32) return "float";
  return dtype == DType::float64 ? "double" : voxpace::name_of(dtype);
}

/// In a set of files, each has the whole description. Takes out the runs of pages that lie in other files,
/// and gives the images that have any left.
std::vector<Node> images_in_this_file(Node root, const std::string& file_name) {
  std::vector<Node> images = children(root, "Image");
  std::set<std::string_view> files;
  for (const Node image : images) {
    for (const Node run : children(child(image, "Pixels"), "TiffData"))
      files.insert(child(run, "UUID").text().get());
  }
  files.erase("");
  if (files.size() < 2) return images;
  const std::string own_id = root.attribute("UUID").value();
  const bool knows_id = files.contains(own_id);
  std::erase_if(images, [&](Node image) {
    Node pixels = child(image, "Pixels");
    for (const Node run : children(pixels, "TiffData")) {
      const Node id = child(run, "UUID");
      if (id && (knows_id ? id.text().get() != own_id : id.attribute("FileName").value() != file_name))
        pixels.remove_child(run);
    }
    return child(pixels, "TiffData").empty();
  });
  if (images.empty())
    fail<FileError>("it is one of a set of OME files, whose description has no file of this name");
  return images;
}

/// Follows the TiffData elements, each of which puts a run of pages at a run of planes.
std::vector<i64> pages_of(Node pixels, std::string_view letters, const Dims& extents, i64 page_count) {
  const i64 count = element_count(extents);
  std::vector<i64> pages(count, -1);
  std::vector<bool> is_used(page_count);
  const auto require = [](bool holds) {
    if (!holds)
      fail<FileError>("damaged, or one of a set: its OME description does not give each plane one page");
  };
  for (const Node run : children(pixels, "TiffData")) {
    i64 plane = 0;
    for (int axis = 0; axis < extents.size(); ++axis) {
      const i64 index = run.attribute(fmt::format("First{}", letters[axis]).c_str()).as_llong();
      require(index >= 0 && index < extents[axis]);
      plane = plane * extents[axis] + index;
    }
    i64 page = run.attribute("IFD").as_llong();
    i64 length = run.attribute("PlaneCount").as_llong(run.attribute("IFD").empty() ? count : 1);
    for (; length > 0; --length, ++page, ++plane) {
      require(page >= 0 && page < page_count && plane < count && pages[plane] < 0 && !is_used[page]);
      pages[plane] = page;
      is_used[page] = true;
    }
  }
  require(std::ranges::count(pages, -1) == 0);
  return pages;
}

Steps steps_in(Node pixels) {
  const auto amount = [&](const std::string& name, const char* usual_unit,
                          double (*size_of_unit)(std::string_view)) {
    return number_in(pixels.attribute(name.c_str()).value(), no_step) *
           size_of_unit(pixels.attribute((name + "Unit").c_str()).as_string(usual_unit));
  };
  return {amount("PhysicalSizeX", "um", millimetres_in), amount("PhysicalSizeY", "um", millimetres_in),
          amount("PhysicalSizeZ", "um", millimetres_in), amount("TimeIncrement", "s", seconds_in)};
}

/// Empty unless the description says something of each of `count` channels.
std::vector<Channel> channels_in(Node pixels, i64 count) {
  std::vector<Channel> channels;
  bool says_something = false;
  for (const Node node : children(pixels, "Channel")) {
    Channel& channel = channels.emplace_back(Channel{node.attribute("Name").value()});
    if (const pugi::xml_attribute colour = node.attribute("Color")) {
      const auto byte = [&](int shift) { return static_cast<u8>(colour.as_llong() >> shift); };
      channel.colour = {byte(24), byte(16), byte(8), byte(0)};
    }
    says_something |= !channel.name.empty() || channel.colour;
  }
  return says_something && std::ssize(channels) == count ? channels : std::vector<Channel>();
}

std::string note_in(Node root) {
  for (const Node annotation : children(child(root, "StructuredAnnotations"), "CommentAnnotation")) {
    if (std::string_view(annotation.attribute("Namespace").value()) == note_key)
      return child(annotation, "Value").text().get();
  }
  return "";
}

/// Leaves the description of a file that holds only this image, with its planes in order.
void keep_alone(Node image, i64 planes) {
  Node root = image.parent();
  if (children(root, "Image").size() > 1) {
    for (const char* about_others : {"Image", "Plate", "Screen", "Dataset", "Project", "Folder"}) {
      for (const Node each : children(root, about_others)) {
        if (each != image) root.remove_child(each);
      }
    }
  }
  root.remove_attribute("UUID");
  Node pixels = child(image, "Pixels");
  pixels.remove_attribute("BigEndian");
  const std::vector<Node> runs = children(pixels, "TiffData");
  if (runs.empty()) return;
  const Node whole = pixels.insert_child_before(runs[0].name(), runs[0]);
  set(whole, "IFD", 0);
  set(whole, "PlaneCount", planes);
  for (const Node run : runs) pixels.remove_child(run);
}

}  // namespace

std::optional<Layout> parse_ome(std::span<const Page> pages, const Input& input) {
  pugi::xml_document document;
  load(document, pages[0].description);
  const Node root = document.document_element();
  const std::vector<Node> images = images_in_this_file(root, input.file.filename().string());
  if (images.empty()) return std::nullopt;
  const Node image = images[chosen_image(input.choice, std::ssize(images), "OME images")];
  const Node pixels = child(image, "Pixels");

  const std::string_view order = pixels.attribute("DimensionOrder").value();
  if (!order.starts_with("XY") || !std::ranges::is_permutation(order, std::string_view("XYZCT")))
    fail<FileError>("damaged: its OME description has no DimensionOrder");
  const std::string letters(order.rbegin(), order.rend() - 2);
  const Node first_run = child(pixels, "TiffData");
  const PageFormat& page =
      pages[std::clamp<i64>(first_run.attribute("IFD").as_llong(), 0, std::ssize(pages) - 1)].format;
  Dims extents;
  for (const char letter : letters) {
    const std::string name = fmt::format("Size{}", letter);
    const i64 extent = extent_in(pixels.attribute(name.c_str()).value(), name);
    extents.push_back(std::max<i64>(extent / (letter == 'C' ? page.samples : 1), 1));
  }
  std::vector<i64> full_pages{0};
  for (i64 index = 1; index < std::ssize(pages); ++index) {
    if (!pages[index].is_thumbnail) full_pages.push_back(index);
  }
  const i64 planes = element_count(extents);
  if (images.size() == 1 ? planes != std::ssize(full_pages) : planes > std::ssize(pages)) {
    fail<FileError>("truncated, or one of a set: its OME description has {} planes, but it has {} pages",
                    planes, full_pages.size());
  }

  Layout layout = stacked(page, letters, extents, steps_in(pixels));
  layout.pages =
      !first_run && images.size() == 1 ? full_pages : pages_of(pixels, letters, extents, std::ssize(pages));
  for (const i64 index : layout.pages) {
    if (pages[index].format != page)
      fail<FileError>("damaged: its image is {}, but page {} is {}", page.text(), index,
                      pages[index].format.text());
  }
  const std::size_t channel_axis = layout.image.axes.find('C');
  layout.image.channels = channels_in(
      pixels, channel_axis == std::string::npos ? 1 : layout.shape[static_cast<int>(channel_axis)]);
  layout.image.source.image_count = std::ssize(images);
  layout.note = note_in(root);
  keep_alone(image, planes);
  layout.description = {Dialect::ome, text_of(document)};
  return layout;
}

std::string with_ome_type(std::string_view description, DType dtype) {
  pugi::xml_document document;
  load(document, description);
  Node pixels = child(child(document.document_element(), "Image"), "Pixels");
  if (pixels.attribute("Type").value() != type_name(dtype)) pixels.remove_attribute("SignificantBits");
  set(pixels, "Type", type_name(dtype));
  return text_of(document);
}

std::string ome_description(const Hyperstack& stack) {
  const Image& image = stack.image;
  const PageFormat& page = stack.page;
  pugi::xml_document document;
  Node root = document.append_child("OME");
  set(root, "xmlns", "http://www.openmicroscopy.org/Schemas/OME/2016-06");
  Node image_node = root.append_child("Image");
  set(image_node, "ID", "Image:0");

  std::string order(stack.letters.rbegin(), stack.letters.rend());
  for (const char letter : {'Z', 'C', 'T'}) {
    if (order.find(letter) == std::string::npos) order += letter;
  }
  Node pixels = image_node.append_child("Pixels");
  set(pixels, "ID", "Pixels:0");
  set(pixels, "DimensionOrder", "XY" + order);
  set(pixels, "Type", type_name(image.data.dtype()));
  set(pixels, "Interleaved", page.samples > 1 && !page.is_planar);
  set(pixels, "SizeX", page.columns);
  set(pixels, "SizeY", page.rows);
  set(pixels, "SizeZ", stack.extent('Z'));
  set(pixels, "SizeC", stack.extent('C') * page.samples);
  set(pixels, "SizeT", stack.extent('T'));
  const Dims in_space = image.space_axes();
  for (int i = 0; i < in_space.size(); ++i) {
    if (const double step = image.step(static_cast<int>(in_space[i])); is_step(step))
      set(pixels, fmt::format("PhysicalSize{}", "XYZ"[i]), step * micrometres_per_mm);
  }
  if (is_step(image.step_along('T'))) set(pixels, "TimeIncrement", image.step_along('T'));

  // A Channel is a page, with all its samples.
  const bool has_channels = std::ssize(image.channels) == stack.extent('C');
  for (i64 index = 0; index < stack.extent('C'); ++index) {
    const Node node = pixels.append_child("Channel");
    set(node, "ID", fmt::format("Channel:0:{}", index));
    set(node, "SamplesPerPixel", page.samples);
    const Channel channel = has_channels ? image.channels[index] : Channel{};
    if (!channel.name.empty()) set(node, "Name", channel.name);
    if (const auto& c = channel.colour)
      set(node, "Color", static_cast<i32>(u32{(*c)[0]} << 24 | (*c)[1] << 16 | (*c)[2] << 8 | (*c)[3]));
  }
  const Node run = pixels.append_child("TiffData");
  set(run, "IFD", 0);
  set(run, "PlaneCount", stack.pages());

  const std::string note =
      note_on(image, {.affine = true, .start_time = true, .channel_names = !has_channels});
  if (!note.empty()) {
    set(image_node.append_child("AnnotationRef"), "ID", "Annotation:0");
    Node annotation = root.append_child("StructuredAnnotations").append_child("CommentAnnotation");
    set(annotation, "ID", "Annotation:0");
    set(annotation, "Namespace", note_key);
    annotation.append_child("Value").text().set(note.c_str());
  }
  return text_of(document);
}

}  // namespace voxpace::io
