#include "cli/plots/overlay.hpp"

#include <algorithm>
#include <cmath>

#include "cli/plots/text.hpp"
#include "core/fail.hpp"

namespace voxpace::cli {
namespace {

constexpr Colour paper{32, 32, 40};
constexpr Colour ink{235, 235, 235};
constexpr i64 gap = 6;
/// Bright against any grey, and far apart from one to the next.
constexpr std::array<Colour, 9> outline_colours{{{255, 215, 0},
                                                 {0, 200, 255},
                                                 {255, 80, 160},
                                                 {60, 230, 90},
                                                 {255, 130, 20},
                                                 {150, 120, 255},
                                                 {0, 235, 200},
                                                 {255, 60, 60},
                                                 {190, 240, 30}}};
constexpr std::array<Colour, 6> channel_tints{
    {{255, 0, 0}, {0, 255, 0}, {0, 0, 255}, {255, 0, 255}, {0, 255, 255}, {255, 255, 0}}};

/// A plane's samples, row by row.
struct Plane {
  i64 rows = 0;
  i64 columns = 0;
  /// The length of a row's step and a column's.
  std::array<double, 2> steps{};
  std::vector<double> labels = {};
  std::vector<std::vector<double>> channels = {};
};

/// Axes beyond three go, and a line becomes a picture.
View as_picture_or_volume(View view) {
  while (view.rank() > 3) view = view.indexed(0, view.shape()[0] / 2);
  if (view.rank() == 3 && view.shape()[0] == 1) return view.indexed(0, 0);
  return view.rank() < 2 ? Context().to_host(view).reshaped({1, view.size()}) : view;
}

Dims cuts_of(const Overlay& overlay, const Dims& shape) {
  const auto given = std::ssize(overlay.slice);
  if (given > 0 && (shape.size() != 3 || (given != 1 && given != 3)))
    fail("--slice takes one index or three, and a volume, but has {} for shape {}", given, to_string(shape));
  Dims cuts;
  for (int axis = 0; axis < shape.size(); ++axis) {
    cuts.push_back(axis < given ? overlay.slice[axis] : shape[axis] / 2);
    if (cuts[axis] < 0 || cuts[axis] >= shape[axis])
      fail("--slice {} is outside axis {}, which has {} samples", cuts[axis], axis, shape[axis]);
  }
  return cuts;
}

std::vector<Plane> planes_of(const Overlay& overlay) {
  const io::Image& image = overlay.labels;
  if (image.data.size() == 0) fail("an array of shape {} has nothing to plot", to_string(image.data.shape()));
  const Dims shape = as_picture_or_volume(image.data).shape();
  const Dims cuts = cuts_of(overlay, shape);
  std::vector<double> steps(shape.size(), 1);
  if (std::ssize(image.spacing) >= shape.size() &&
      std::all_of(image.spacing.end() - shape.size(), image.spacing.end(), io::is_step))
    steps.assign(image.spacing.end() - shape.size(), image.spacing.end());

  std::vector<Plane> planes;
  for (int across = 0; across < (shape.size() == 3 ? 3 : 1); ++across) {
    const auto cut = [&](const View& whole) {
      View plane = as_picture_or_volume(whole);
      if (shape.size() == 3) plane = plane.indexed(across, cuts[across]);
      return values_of(image.affine ? plane.flipped(0) : plane);  // a scan's y and z point up
    };
    const int down = shape.size() == 3 && across == 0 ? 1 : 0;
    const int along = shape.size() == 3 && across < 2 ? 2 : 1;
    Plane& plane =
        planes.emplace_back(Plane{shape[down], shape[along], {steps[down], steps[along]}, cut(image.data)});
    for (const View& channel : overlay.channels) plane.channels.push_back(cut(channel));
  }
  return planes;
}

/// Percentiles that leave out hot pixels, even in a tiny image. Rare objects still get their share of the
/// range.
Range contrast_of(const std::vector<Plane>& planes, std::size_t channel, double background) {
  std::vector<double> all;
  std::vector<double> labelled;
  for (const Plane& plane : planes) {
    for (std::size_t i = 0; i < plane.labels.size(); ++i) {
      if (!std::isfinite(plane.channels[channel][i])) continue;
      all.push_back(plane.channels[channel][i]);
      if (plane.labels[i] != background) labelled.push_back(all.back());
    }
  }
  if (all.empty()) return {};
  const auto percentile = [](std::vector<double>& values, double percent) {
    const auto chosen =
        values.begin() + static_cast<i64>(percent / 100 * static_cast<double>(values.size() - 1));
    std::ranges::nth_element(values, chosen);
    return *chosen;
  };
  Range range{percentile(all, 1), percentile(all, 99.5)};
  if (!labelled.empty()) range.high = std::max(range.high, percentile(labelled, 90));
  if (range.high == range.low) range.high = std::ranges::max(all);
  return range;
}

Colour colour_of(double label) {
  const auto count = static_cast<double>(outline_colours.size());
  return outline_colours.at(std::isfinite(label) ? static_cast<std::size_t>(std::fmod(std::abs(label), count))
                                                 : 0);
}

Colour shade_at(const Plane& plane, i64 index, const std::vector<Range>& ranges) {
  std::array<double, 3> sum{};
  for (std::size_t channel = 0; channel < ranges.size(); ++channel) {
    const auto [low, high] = ranges[channel];
    const double level = (plane.channels[channel][index] - low) / (high - low);
    const Colour tint =
        ranges.size() == 1 ? Colour{255, 255, 255} : channel_tints.at(channel % channel_tints.size());
    for (std::size_t i = 0; i < sum.size() && level > 0; ++i) sum.at(i) += std::min(level, 1.0) * tint.at(i);
  }
  Colour shade{};
  std::ranges::transform(sum, shade.begin(),
                         [](double each) { return static_cast<u8>(std::lround(std::min(each, 255.0))); });
  return shade;
}

/// Outlines are found after scaling, so they are one pixel wide at any size.
Array draw_plane(const Plane& plane, const std::vector<Range>& ranges, double background,
                 double pixels_per_length) {
  const auto pixels = [&](i64 samples, double step) {
    return std::max<i64>(std::llround(static_cast<double>(samples) * step * pixels_per_length), 1);
  };
  const i64 rows = pixels(plane.rows, plane.steps[0]);
  const i64 columns = pixels(plane.columns, plane.steps[1]);
  const auto index_at = [&](i64 y, i64 x) {
    return (2 * std::clamp<i64>(y, 0, rows - 1) + 1) * plane.rows / (2 * rows) * plane.columns +
           (2 * std::clamp<i64>(x, 0, columns - 1) + 1) * plane.columns / (2 * columns);
  };
  Array picture = blank_picture(rows, columns, {});
  for (i64 y = 0; y < rows; ++y) {
    for (i64 x = 0; x < columns; ++x) {
      const double label = plane.labels[index_at(y, x)];
      const auto differs = [&](i64 down, i64 along) {
        return plane.labels[index_at(y + down, x + along)] != label;
      };
      const bool is_object = label != background;
      Colour colour = is_object ? colour_of(label) : Colour{};
      if (!is_object || !(differs(-1, 0) || differs(1, 0) || differs(0, -1) || differs(0, 1))) {
        for (u8& each : colour) each /= 2;
        if (!ranges.empty()) colour = shade_at(plane, index_at(y, x), ranges);
      }
      set_pixel(picture, y, x, colour);
    }
  }
  return picture;
}

}  // namespace

Array draw_overlay(const Overlay& overlay, i64 least_side, i64 most_side) {
  const std::vector<Plane> planes = planes_of(overlay);
  const auto background = static_cast<double>(overlay.background);
  std::vector<Range> ranges;
  ranges.reserve(overlay.channels.size());
  for (std::size_t channel = 0; channel < overlay.channels.size(); ++channel)
    ranges.push_back(contrast_of(planes, channel, background));

  double longest = 0;
  double finest = planes.front().steps[0];
  for (const Plane& plane : planes) {
    longest = std::max({longest, static_cast<double>(plane.rows) * plane.steps[0],
                        static_cast<double>(plane.columns) * plane.steps[1]});
    finest = std::min({finest, plane.steps[0], plane.steps[1]});
  }
  // A whole number of pixels for each sample, where that fits.
  const double zoom = std::ceil(static_cast<double>(least_side) * finest / longest);
  const double pixels_per_length = std::min(zoom / finest, static_cast<double>(most_side) / longest);
  std::vector<Array> pictures;
  pictures.reserve(planes.size());
  for (const Plane& plane : planes)
    pictures.push_back(draw_plane(plane, ranges, background, pixels_per_length));
  return side_by_side(pictures, paper);
}

Array contact_sheet(const std::vector<Thumbnail>& thumbnails) {
  i64 height = 0;
  i64 width = 0;
  for (const Thumbnail& each : thumbnails) {
    height = std::max(height, each.picture.shape()[0] + text_height + 2 * gap);
    width = std::max(width, each.picture.shape()[1] + gap);
  }
  // Half again as wide as high, like a plate and a screen.
  const auto count = std::ssize(thumbnails);
  const double wanted = std::sqrt(1.5 * static_cast<double>(count * height) / static_cast<double>(width));
  const i64 across = std::clamp<i64>(std::llround(wanted), 1, count);
  Array sheet = blank_picture(ceil_div(count, across) * height + gap, across * width + gap, paper);
  for (i64 i = 0; i < count; ++i) {
    const auto& [picture, caption] = thumbnails[i];
    const i64 top = i / across * height + gap;
    const i64 left = i % across * width + gap;
    // Files of one plate differ at the end of their names.
    const auto room = static_cast<std::size_t>((width - gap) / letter_pitch);
    draw_text(sheet, top, left,
              std::string_view(caption).substr(caption.size() - std::min(room, caption.size())), ink);
    paste(sheet, top + text_height + gap / 2, left, picture);
  }
  return sheet;
}

}  // namespace voxpace::cli
