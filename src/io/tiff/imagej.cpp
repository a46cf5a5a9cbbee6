// ImageJ's description is lines of key=value.

#include <algorithm>
#include <cmath>

#include "core/shape.hpp"
#include "io/metadata/calibration.hpp"
#include "io/metadata/note.hpp"
#include "io/metadata/text.hpp"
#include "io/tiff/dialects.hpp"

namespace voxpace::io {
namespace {

using Lines = std::vector<std::string_view>;

/// The functions that ImageJ calibrates with, by their value of "cf". Those from 0 to 3 are polynomials.
enum Function : u8 {
  straight_line = 0,
  quartic = 3,
  exponential = 4,
  power = 5,
  rodbard = 7,
  no_function = 20
};

/// ImageJ keeps int16 as uint16 with this much added.
constexpr double signed_offset = 32768;

struct Calibration {
  int function = no_function;
  std::array<double, 5> c{};
  bool clips_at_zero = false;

  /// ImageJ calibrates only grey images of 8 and 16 bits.
  Calibration(const Lines& lines, DType stored, i64 samples) {
    if (size_of(stored) > 2 || samples > 1) return;
    function = number_in<int>(value_in(lines, "cf"), no_function);
    for (std::size_t i = 0; i < c.size(); ++i) c[i] = number_in(value_in(lines, fmt::format("c{}", i)), 0.0);
    clips_at_zero = value_in(lines, "zeroclip") == "true";
  }

  bool is_only_a_sign() const {
    return function == straight_line && c[0] == -signed_offset && c[1] == 1 && !clips_at_zero;
  }

  double operator()(double x) const {
    double y = 0;
    if (function >= straight_line && function <= quartic) {
      for (int degree = function + 1; degree >= 0; --degree) y = y * x + c.at(degree);
    } else if (function == exponential) {
      y = c[0] * std::exp(c[1] * x);
    } else if (function == power) {
      y = x == 0 ? 0 : c[0] * std::pow(x, c[1]);
    } else if (function == rodbard) {
      y = c[3] + (c[0] - c[3]) / (1 + (x == 0 ? 0 : std::pow(x / c[2], c[1])));
    } else {
      fail<FileError>(
          "its ImageJ calibration, cf={}, is not supported: make it 32-bit in ImageJ, which applies it",
          function);
    }
    return clips_at_zero ? std::max(y, 0.0) : y;
  }
};

/// The description of the calibrated values.
std::string without_calibration(const Lines& lines, const Calibration& calibration) {
  std::vector<std::string_view> dropped;
  // The range for display is in codes.
  if (calibration.function != no_function)
    dropped = {"cf", "c0", "c1", "c2", "c3", "c4", "zeroclip", "min", "max"};
  std::string text;
  for (const std::string_view line : lines) {
    if (!line.empty() && std::ranges::count(dropped, trimmed(line.substr(0, line.find('=')))) == 0)
      text.append(line).push_back('\n');
  }
  return text;
}

Steps steps_in(const Lines& lines, const Page& first) {
  const auto unit = [&](std::string_view key) {
    const std::string_view name = value_in(lines, value_in(lines, key).empty() ? "unit" : key);
    return name.empty() ? first.unit : millimetres_in(name);
  };
  // In this one case, ImageJ believes the tags' unit over its own.
  const bool is_per_centimetre = first.unit == 10 && value_in(lines, "unit") == "um";
  const std::string_view time_unit = value_in(lines, "tunit");
  return {first.width * (is_per_centimetre ? first.unit : unit("unit")),
          first.height * (is_per_centimetre ? first.unit : unit("yunit")),
          std::abs(number_in(value_in(lines, "spacing"), 1.0)) * unit("zunit"),
          number_in(value_in(lines, "finterval"), no_step) * (time_unit.empty() ? 1 : seconds_in(time_unit))};
}

std::string utf8_of(std::string_view utf16, bool is_big_endian) {
  std::u16string units;
  for (std::size_t at = 0; at + 1 < utf16.size(); at += 2) {
    const auto byte = [&](bool is_high) {
      return static_cast<u8>(utf16[at + (is_high == is_big_endian ? 0 : 1)]);
    };
    units += static_cast<char16_t>(byte(true) << 8 | byte(false));
  }
  try {
    return std::filesystem::path(units)
        .string();  // the standard library's one converter that is not deprecated
  } catch (const std::filesystem::filesystem_error&) {
    return "";
  }
}

/// Each plane has a label, which names its channel if all that channel's planes agree.
std::vector<std::string> channel_names(const Image& image, std::span<const std::string_view> labels,
                                       bool is_big_endian) {
  const int axis = static_cast<int>(image.axes.find('C'));
  const Dims& shape = image.data.shape();
  const Dims strides = dense_strides(Dims(shape.begin(), shape.end() - 2));
  if (std::ssize(labels) != strides[0] * shape[0]) return {};
  for (i64 plane = 0; plane < std::ssize(labels); ++plane) {
    if (labels[plane] != labels[plane / strides[axis] % shape[axis] * strides[axis]]) return {};
  }
  std::vector<std::string> names;
  for (i64 channel = 0; channel < shape[axis]; ++channel) {
    const std::string label = utf8_of(labels[channel * strides[axis]], is_big_endian);
    names.push_back(label.substr(0, label.find('\n')));
  }
  return names;
}

}  // namespace

Layout parse_imagej(const Page& first, i64 count) {
  const Lines lines = split(first.description, '\n');
  const PageFormat& page = first.format;
  const auto extent = [&](std::string_view key) { return extent_in(value_in(lines, key), key); };
  const std::string order = lower_case(value_in(lines, "order"));  // fastest first
  if (!order.empty() && !std::ranges::is_permutation(order, std::string_view("czt")))
    fail<FileError>("damaged: the order '{:.20}' in its description is not one of c, z and t", order);
  std::string letters;
  Dims extents;
  const i64 channels =
      page.samples == extent("channels") &&
              (page.is_planar || element_count({extent("frames"), extent("slices")}) == count)
          ? 1  // they lie within the pages
          : extent("channels");
  for (const char letter : order.empty() ? "tzc" : std::string(order.rbegin(), order.rend())) {
    letters += static_cast<char>(std::toupper(letter));
    extents.push_back(letter == 'c' ? channels : extent(letter == 'z' ? "slices" : "frames"));
  }
  const i64 planes = std::max(count, extent("images"));
  // Like ImageJ, fall back on a plain stack where the hyperstack is too small.
  Layout layout = element_count(extents) < planes ? stacked(page, "Q", {planes}, steps_in(lines, first))
                                                  : stacked(page, letters, extents, steps_in(lines, first));
  layout.note = value_in(lines, note_key);
  if (const std::string_view unit = value_in(lines, "vunit"); unit != "Gray Value")
    layout.image.value_unit = unit;
  layout.description = {Dialect::imagej, without_calibration(lines, {lines, page.dtype(), page.samples})};
  return layout;
}

void apply_imagej_calibration(Image& image, std::string_view description) {
  const DType stored = image.data.dtype();
  const Calibration calibration(split(description, '\n'), stored, image.axes.ends_with('C') ? 3 : 1);
  if (calibration.function == no_function) return;
  const unsigned sign_bit = stored == DType::int16 ? 0x8000 : 0;
  const DType dtype = calibration.is_only_a_sign() ? DType::int16 : DType::float32;
  image = image.with_data(
      decoded(image.data, dtype, [&](unsigned code) { return calibration(code ^ sign_bit); }));
  image.stored_dtype = stored;
}

void apply_imagej_blocks(Image& image, std::string_view bytes, std::span<const u32> sizes) {
  if (sizes.empty() || image.axes.find('C') == std::string::npos || !image.axes.ends_with("YX")) return;
  std::vector<std::string_view> blocks;
  for (const u32 size : sizes) {
    blocks.push_back(bytes.substr(0, size));
    bytes.remove_prefix(blocks.back().size());
  }
  // The first block is a mark, and then a type and a count for each run of blocks.
  const bool is_big_endian = blocks[0].starts_with("IJIJ");
  const auto word = [&](std::size_t index) {
    std::string four(blocks[0].substr(4 * index, 4));
    if (!is_big_endian) std::ranges::reverse(four);
    return four;
  };
  const i64 channels = image.extent_along('C');
  std::span<const std::string_view> rest = std::span(blocks).subspan(1);
  for (std::size_t index = 1; 4 * (index + 2) <= blocks[0].size(); index += 2) {
    std::size_t count = 0;
    for (const char byte : word(index + 1)) count = count << 8 | static_cast<u8>(byte);
    const auto run = rest.first(std::min(count, rest.size()));
    rest = rest.subspan(run.size());
    if (word(index) == "labl") {
      const std::vector<std::string> names = channel_names(image, run, is_big_endian);
      if (!names.empty()) image.channels.resize(channels);
      for (std::size_t i = 0; i < names.size(); ++i) image.channels[i].name = names[i];
    } else if (word(index) == "luts" && std::ssize(run) == channels) {
      // A table is 256 reds, greens and blues, of which the last is the channel's colour.
      image.channels.resize(channels);
      for (i64 i = 0; i < channels && run[i].size() == 768; ++i) {
        const auto last = [&](int part) { return static_cast<u8>(run[i][256 * part + 255]); };
        image.channels[i].colour = {last(0), last(1), last(2), 255};
      }
    }
  }
}

double imagej_unit(const Image& image) { return image.step_along('X') < 0.1 ? 1e-3 : 1; }

std::string imagej_description(const Hyperstack& stack) {
  const Image& image = stack.image;
  std::string text =
      fmt::format("ImageJ=1.11a\nimages={}\nchannels={}\nslices={}\nframes={}\nhyperstack=true\n",
                  stack.pages(), stack.extent('C'), stack.extent('Z'), stack.extent('T'));
  if (stack.page.samples == 1) text += "mode=grayscale\n";
  const double unit = imagej_unit(image);
  if (is_step(image.step_along('X'))) text += unit == 1 ? "unit=mm\n" : "unit=um\n";
  if (is_step(image.step_along('Z'))) text += fmt::format("spacing={}\n", image.step_along('Z') / unit);
  if (is_step(image.step_along('T'))) text += fmt::format("finterval={}\n", image.step_along('T'));
  if (!image.value_unit.empty()) text += fmt::format("vunit={}\n", image.value_unit);
  const std::string note = note_on(image, {.affine = true, .start_time = true});
  return note.empty() ? text : fmt::format("{}{}={}\n", text, note_key, note);
}

}  // namespace voxpace::io
