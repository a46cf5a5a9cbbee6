#pragma once

#include <vector>

#include "voxpace/gaussfit.hpp"

namespace voxpace::cli {

struct PulsePanel {
  /// The co-added points that were fitted, in units of their average.
  std::vector<double> points;
  /// The offset of the first of them.
  std::int64_t first_offset = 0;
  PulseFit fit;
};

/// A picture with a panel for each fit: its points as bars, under the fitted curve.
Array plot_pulses(const std::vector<PulsePanel>& panels, double sigma);

}  // namespace voxpace::cli
