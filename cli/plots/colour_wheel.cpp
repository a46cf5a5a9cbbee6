#include "cli/plots/colour_wheel.hpp"

#include <cmath>
#include <numbers>

#include "cli/plots/picture.hpp"

namespace voxpace::cli {
namespace {

struct Hue {
  double place;
  std::array<double, 3> rgb;
};

// Red, yellow, green, cyan, blue, magenta and red again, spaced by how many shades the eye can tell between
// them.
constexpr std::array<Hue, 7> wheel{{{0, {1, 0, 0}},
                                    {15, {1, 1, 0}},
                                    {21, {0, 1, 0}},
                                    {25, {0, 1, 1}},
                                    {36, {0, 0, 1}},
                                    {49, {1, 0, 1}},
                                    {55, {1, 0, 0}}}};

Colour colour_of(double u, double v, double saturation) {
  const double place = (std::atan2(-v, -u) / std::numbers::pi + 1) / 2 * wheel.back().place;
  std::size_t next = 1;
  while (next + 1 < wheel.size() && wheel[next].place < place) ++next;
  const Hue& last = wheel[next - 1];
  const double part = (place - last.place) / (wheel[next].place - last.place);
  Colour colour{};
  for (std::size_t i = 0; i < colour.size(); ++i) {
    const double pure = std::lerp(last.rgb[i], wheel[next].rgb[i], part);
    colour[i] = static_cast<u8>(std::lround(255 * std::lerp(1.0, pure, saturation)));
  }
  return colour;
}

}  // namespace

Array picture_of_flow(const View& field) {
  const std::span<const f32> values = field.elements<const f32>();
  const auto length_at = [&](i64 pixel) { return std::hypot(values[2 * pixel], values[2 * pixel + 1]); };
  const i64 width = field.shape()[1];
  const i64 pixels = field.size() / 2;
  // Still frames should be white, not their rounding errors in full colour.
  f32 longest = 0.1F;
  for (i64 pixel = 0; pixel < pixels; ++pixel) longest = std::fmax(longest, length_at(pixel));

  Array picture = blank_picture(field.shape()[0], width, {0, 0, 0});
  for (i64 pixel = 0; pixel < pixels; ++pixel) {
    const double saturation = length_at(pixel) / longest;
    if (std::isnan(saturation)) continue;
    set_pixel(picture, pixel / width, pixel % width,
              colour_of(values[2 * pixel], values[2 * pixel + 1], saturation));
  }
  return picture;
}

}  // namespace voxpace::cli
