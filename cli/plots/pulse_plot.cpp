#include "cli/plots/pulse_plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string_view>

#include "cli/plots/text.hpp"

namespace voxpace::cli {
namespace {

constexpr Colour paper{255, 255, 255};
constexpr Colour ink{40, 40, 40};
constexpr Colour bar_colour{140, 175, 210};
constexpr Colour curve_colour{205, 60, 30};

constexpr i64 chart_width = 1024;
constexpr i64 chart_height = 150;
constexpr i64 margin = 16;
constexpr i64 line_pitch = text_height + 6;
constexpr i64 panel_height = margin + line_pitch + chart_height + line_pitch;

void write(const View& picture, i64 top, i64 left, std::string_view text) {
  draw_text(picture, top, left, text, ink);
}

void draw_panel(const View& picture, i64 top, const PulsePanel& panel, double sigma) {
  const PulseFit& fit = panel.fit;
  write(picture, top + margin, margin,
        fmt::format("BATCH {}   BIN {}   OFFSET {}   PEAK {:.3G}   MEAN {:.3G}   CHISQ {:.3G}   SCORE {:.3G} "
                    "  Z {:.3G}",
                    fit.batch, fit.bin, fit.offset, fit.peak, fit.mean, fit.chisq, fit.score, fit.z));

  const i64 length = std::ssize(panel.points);
  const i64 base = top + margin + line_pitch + chart_height;
  const double highest =
      std::max<double>(*std::max_element(panel.points.begin(), panel.points.end()), fit.mean + fit.peak);
  const auto height_of = [&](double power) {
    return static_cast<i64>(std::lround(power / highest * chart_height));
  };
  const i64 gap = chart_width / length >= 4 ? 1 : 0;
  for (i64 i = 0; i < length; ++i) {
    const i64 left = i * chart_width / length;
    const i64 height = height_of(panel.points[i]);
    fill(picture, base - height, margin + left, height, (i + 1) * chart_width / length - left - gap,
         bar_colour);
  }

  const auto curve_at = [&](i64 x) {
    const double distance = static_cast<double>(x * length) / chart_width - 0.5 -
                            static_cast<double>(fit.offset - panel.first_offset);
    return height_of(fit.mean + fit.peak * std::exp2(-std::pow(distance / sigma, 2)));
  };
  for (i64 x = 0; x < chart_width; ++x) {
    const auto [low, high] = std::minmax({curve_at(x), curve_at(x + 1)});
    fill(picture, base - high - 1, margin + x, high - low + 2, 2, curve_colour);
  }

  fill(picture, base, margin, 1, chart_width, ink);
  const std::string last = std::to_string(panel.first_offset + length - 1);
  write(picture, base + line_pitch - text_height, margin, std::to_string(panel.first_offset));
  write(picture, base + line_pitch - text_height, margin + chart_width - std::ssize(last) * letter_pitch,
        last);
}

}  // namespace

Array plot_pulses(const std::vector<PulsePanel>& panels, double sigma) {
  const i64 count = std::ssize(panels);
  Array picture =
      blank_picture(std::max<i64>(count, 1) * panel_height + margin, chart_width + 2 * margin, paper);
  if (panels.empty()) write(picture, margin, margin, "NO FIT");
  for (i64 i = 0; i < count; ++i) draw_panel(picture, i * panel_height, panels[i], sigma);
  return picture;
}

}  // namespace voxpace::cli
