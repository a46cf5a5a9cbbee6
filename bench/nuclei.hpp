#pragma once

// Made nuclei, for the benchmarks and the demo.

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "core/numbers.hpp"

namespace voxpace::bench {

inline constexpr i64 well_side = 512;
inline constexpr double nucleus_radius = 11;

struct Nucleus {
  double y;
  double x;
  double stretch;
  double brightness;
};

/// Of many shapes and brightnesses. Some touch.
inline std::vector<Nucleus> scatter_nuclei(i64 count, std::mt19937& random) {
  std::uniform_real_distribution<double> place(2 * nucleus_radius, well_side - 2 * nucleus_radius - 1);
  std::uniform_real_distribution<double> uniform;
  std::vector<Nucleus> nuclei;
  while (std::ssize(nuclei) < count) {
    const Nucleus next{place(random), place(random), 0.85 + 0.3 * uniform(random),
                       300 + 500 * uniform(random)};
    const auto is_too_near = [&](const Nucleus& other) {
      return std::hypot(other.y - next.y, other.x - next.x) < 2 * nucleus_radius;
    };
    if (std::ranges::none_of(nuclei, is_too_near)) nuclei.push_back(next);
  }
  return nuclei;
}

/// The photons counted in a well, over a background that rises by `slope` in each column.
inline std::vector<u16> expose(const std::vector<Nucleus>& nuclei, double slope, std::mt19937& random) {
  constexpr double background = 100;
  constexpr auto reach = static_cast<i64>(2 * nucleus_radius);
  std::vector<double> light(well_side * well_side);
  for (const Nucleus& each : nuclei) {
    for (i64 y = std::llround(each.y) - reach; y <= std::llround(each.y) + reach; ++y) {
      for (i64 x = std::llround(each.x) - reach; x <= std::llround(each.x) + reach; ++x) {
        const double from_centre = std::hypot((static_cast<double>(y) - each.y) * each.stretch,
                                              (static_cast<double>(x) - each.x) / each.stretch);
        double& here = light[y * well_side + x];
        here = std::max(here, each.brightness / (1 + std::exp(1.5 * (from_centre - nucleus_radius))));
      }
    }
  }
  std::vector<u16> counts(light.size());
  for (i64 i = 0; i < std::ssize(light); ++i) {
    const double mean = background + slope * static_cast<double>(i % well_side) + light[i];
    counts[i] = std::poisson_distribution<u16>(mean)(random);
  }
  return counts;
}

}  // namespace voxpace::bench
