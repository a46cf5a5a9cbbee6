#include "io/metadata/note.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/numbers.hpp"
#include "io/metadata/text.hpp"

namespace voxpace::io {
namespace {

constexpr int hexadecimal = 16;

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const unsigned char each : text)
    encoded += each < 128 && std::isalnum(each) != 0 ? std::string(1, each) : fmt::format("%{:02X}", each);
  return encoded;
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    auto each = static_cast<u8>(text[at]);
    if (each == '%' && at + 2 < text.size()) {
      std::from_chars(&text[at + 1], &text[at + 2] + 1, each, hexadecimal);
      at += 2;
    }
    decoded += static_cast<char>(each);
  }
  return decoded;
}

std::vector<double> numbers_in(std::string_view list) {
  std::vector<double> numbers;
  for (const std::string_view each : split(list, ',')) numbers.push_back(number_in(each, no_step));
  return numbers;
}

void apply_affine(Image& image, const std::vector<double>& entries) {
  Affine affine{};
  if (entries.size() != 12 || !std::ranges::all_of(entries, [](double each) { return std::isfinite(each); }))
    return;
  for (std::size_t i = 0; i < entries.size(); ++i) affine[i / 4][i % 4] = entries[i];
  // Another program may have corrected the spacing.
  constexpr double rounding = 1e-3;
  const Dims in_space = image.space_axes();
  for (int column = 0; column < in_space.size(); ++column) {
    const double step = image.step(static_cast<int>(in_space[column]));
    if (is_step(step) && std::abs(step - step_of(affine, column)) > rounding * step) return;
  }
  // A file that places its plane in two dimensions lacks only the third.
  for (int row = 0; image.affine && row < 2; ++row) {
    for (const int column : {0, 1, 3}) {
      if ((*image.affine)[row][column] != affine[row][column]) return;
    }
  }
  image.affine = affine;
}

std::vector<int> axes_without_step(const Image& image) {
  std::vector<int> axes;
  for (int axis = 0; !image.affine && axis < image.data.rank(); ++axis) {
    if (!is_step(image.step(axis)) && image.axes[axis] != 'T' && image.axes[axis] != 'C')
      axes.push_back(axis);
  }
  return axes;
}

/// A step other than 1, or an affine, is another program's correction.
void forget_steps(Image& image, const std::vector<double>& axes) {
  for (int axis = 0; !image.affine && axis < std::ssize(image.spacing); ++axis) {
    if (image.spacing[axis] == 1 && std::ranges::count(axes, axis) > 0) image.spacing[axis] = no_step;
  }
}

}  // namespace

std::string note_on(const Image& image, const Lacking& lacking) {
  std::string note;
  const auto add = [&](std::string_view key, const auto& values) {
    if (!values.empty()) note += fmt::format(";{}=", key);
    for (std::size_t i = 0; i < values.size(); ++i) note += fmt::format("{}{}", i == 0 ? "" : ",", values[i]);
  };
  if (lacking.spacing) add("spacing", image.spacing);
  if (lacking.unknown_steps) add("nostep", axes_without_step(image));
  if (lacking.affine && image.affine) {
    std::vector<double> entries;
    for (const auto& row : *image.affine) entries.insert(entries.end(), row.begin(), row.end());
    add("affine", entries);
  }
  if (lacking.start_time && image.start_time != 0) add("start", std::vector{image.start_time});
  if (lacking.channel_names && image.has_channel_names()) {
    std::vector<std::string> names;
    names.reserve(image.channels.size());
    for (const Channel& channel : image.channels) names.push_back(percent_encoded(channel.name));
    add("channels", names);
  }
  if (lacking.white_is_zero && image.look.colours == Colours::white_is_zero) note += ";zero=white";
  return note.empty() ? note : fmt::format("samples={}{}", image.data.size(), note);
}

void apply_note(Image& image, std::string_view note) {
  const std::vector<std::string_view> entries = split(note, ';');
  if (number_in<i64>(value_in(entries, "samples"), -1) != image.data.size()) return;
  if (auto spacing = numbers_in(value_in(entries, "spacing")); std::ssize(spacing) == image.data.rank())
    image.spacing = std::move(spacing);
  forget_steps(image, numbers_in(value_in(entries, "nostep")));
  apply_affine(image, numbers_in(value_in(entries, "affine")));
  image.start_time = number_in(value_in(entries, "start"), image.start_time);
  if (value_in(entries, "zero") == "white") image.look.colours = Colours::white_is_zero;
  const std::vector<std::string_view> names = split(value_in(entries, "channels"), ',');
  if (std::ssize(names) != image.extent_along('C')) return;
  image.channels.resize(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) image.channels[i].name = percent_decoded(names[i]);
}

}  // namespace voxpace::io
