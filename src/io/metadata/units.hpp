#pragma once

#include <array>
#include <cmath>
#include <limits>
#include <string_view>
#include <utility>

namespace voxpace::io {

/// The step along an axis that has none, such as that of channels.
inline constexpr double no_step = std::numeric_limits<double>::quiet_NaN();

inline bool is_step(double step) { return std::isfinite(step) && step > 0; }

/// A unit of length as files spell it, in millimetres, or no_step for any other word.
inline double millimetres_in(std::string_view unit) {
  using Unit = std::pair<std::string_view, double>;
  // Micro is the micro sign in UTF-8, in Latin-1 or as ImageJ escapes it, or else the Greek letter.
  constexpr std::array<Unit, 17> units{{{"m", 1e3},
                                        {"meter", 1e3},
                                        {"inch", 25.4},
                                        {"in", 25.4},
                                        {"cm", 10},
                                        {"mm", 1},
                                        {"millimeter", 1},
                                        {"um", 1e-3},
                                        {"micron", 1e-3},
                                        {"microns", 1e-3},
                                        {"micrometer", 1e-3},
                                        {"\u00b5m", 1e-3},
                                        {"\xb5m", 1e-3},
                                        {"\\u00B5m", 1e-3},
                                        {"\u03bcm", 1e-3},
                                        {"nm", 1e-6},
                                        {"\u00c5", 1e-7}}};
  for (const auto& [name, millimetres] : units) {
    if (name == unit) return millimetres;
  }
  return no_step;
}

}  // namespace voxpace::io
