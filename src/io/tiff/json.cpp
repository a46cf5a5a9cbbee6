// tifffile's description is Python's JSON, which may hold NaN, so a strict parser would refuse it.

#include <algorithm>

#include "core/shape.hpp"
#include "io/metadata/note.hpp"
#include "io/metadata/text.hpp"
#include "io/tiff/dialects.hpp"

namespace voxpace::io {
namespace {

constexpr auto npos = std::string_view::npos;

/// The inside of the flat list or plain string that is a key's value.
std::string_view json_value(std::string_view text, std::string_view key, char open, char close) {
  const std::string quoted = fmt::format("\"{}\":", key);
  const std::size_t at = text.find(quoted);
  const std::size_t start = at == npos ? npos : text.find_first_not_of(' ', at + quoted.size());
  if (start == npos || text[start] != open) return {};
  text.remove_prefix(start + 1);
  return text.substr(0, text.find(close));
}

}  // namespace

bool begins_named_stack(const Page& page) {
  if (!page.description.starts_with('{')) return false;
  const Layout layout = parse_json(page, 1);
  for (int axis = 0; axis < layout.shape.size() - page.format.shape().size(); ++axis) {
    if (layout.shape[axis] > 1 && layout.image.axes[axis] != 'Q')
      return element_count(layout.shape) > element_count(page.format.shape());
  }
  return false;
}

Layout parse_json(const Page& first, i64 count) {
  const std::string_view text = first.description;
  const PageFormat& page = first.format;
  Layout layout;
  for (const std::string_view item : split(json_value(text, "shape", '[', ']'), ','))
    layout.shape.push_back(extent_in(item, "shape"));
  const i64 size = element_count(layout.shape);
  const i64 page_size = element_count(page.shape());
  // Pages that were appended one by one each have a description of their own.
  if (layout.shape.empty() || size % page_size != 0 || size / page_size < count)
    return plain_stack(first, count);

  std::string& axes = layout.image.axes;
  const auto rank = static_cast<std::size_t>(layout.shape.size());
  for (const char letter : json_value(text, "axes", '"', '"'))
    axes += std::string_view("XYZTCS").find(letter) == npos ? 'Q' : letter;
  std::ranges::replace(axes, 'S', 'C');
  if (axes.size() != rank) {
    axes.assign(rank, 'Q');
    if (page.ends(layout.shape)) axes.replace(rank - page.axes().size(), npos, page.axes());
  }
  std::vector<double>& spacing = layout.image.spacing;
  for (const std::string_view step : split(json_value(text, "spacing_mm", '[', ']'), ','))
    spacing.push_back(number_in(step, no_step));
  if (spacing.size() != rank)
    spacing = Steps{first.width * first.unit, first.height * first.unit}.along(axes);
  layout.note = json_value(text, note_key, '"', '"');
  // A file that was cut to its first page on purpose says so, and ours will not be.
  if (text.find("\"truncated\"") == npos) layout.description = {Dialect::json, first.description};
  return layout;
}

std::string json_description(const Image& image, const PageFormat& page) {
  std::string shape;
  std::string spacing;
  for (const i64 extent : image.data.shape()) shape += fmt::format(", {}", extent);
  for (const double step : image.spacing) spacing += is_step(step) ? fmt::format(", {}", step) : ", null";
  std::string text = fmt::format(R"({{"shape": [{}])", shape.substr(2));
  if (std::string axes = image.axes; axes.find_first_not_of('Q') != npos) {
    if (page.samples > 1) axes[axes.size() - (page.is_planar ? 3 : 1)] = 'S';
    text += fmt::format(R"(, "axes": "{}")", axes);
  }
  if (!spacing.empty()) text += fmt::format(R"(, "spacing_mm": [{}])", spacing.substr(2));
  const std::string note = note_on(image, {.affine = true, .start_time = true, .channel_names = true});
  if (!note.empty()) text += fmt::format(R"(, "{}": "{}")", note_key, note);
  return text + "}";
}

}  // namespace voxpace::io
