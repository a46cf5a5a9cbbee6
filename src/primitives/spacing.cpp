#include "primitives/spacing.hpp"

#include <cmath>
#include <cstdint>

#include "core/fail.hpp"

namespace voxpace {

std::vector<double> checked_spacing(const std::vector<double>& spacing, const Dims& axes, int rank) {
  for (const double step : spacing) {
    if (!std::isfinite(step) || step <= 0) fail("spacing must be finite and above 0, not {}", step);
  }
  if (std::ssize(spacing) == axes.size()) return spacing;
  if (spacing.size() != 1 && std::ssize(spacing) != rank) {
    fail("spacing has {} values for the {} axes {}: give one for all, or one each", spacing.size(),
         axes.size(), to_string(axes));
  }
  std::vector<double> chosen;
  for (const std::int64_t axis : axes) chosen.push_back(spacing[spacing.size() == 1 ? 0 : axis]);
  return chosen;
}

}  // namespace voxpace
