#include "core/option_checks.hpp"

#include <algorithm>
#include <cmath>

namespace voxpace {

void check_finite_not_negative(std::string_view name, double value) {
  if (!std::isfinite(value) || value < 0) fail("{} must be finite and not negative, not {}", name, value);
}

void check_finite_positive(std::string_view name, double value) {
  if (!std::isfinite(value) || value <= 0) fail("{} must be finite and above 0, not {}", name, value);
}

void check_connectivity(i64 connectivity, int rank) {
  if (const int most = std::max(rank, 1); connectivity < 1 || connectivity > most)
    fail("connectivity must be from 1 to {}, the number of axes, not {}", most, connectivity);
}

void check_fractions(std::string_view name, std::span<const double> fractions, std::size_t most) {
  if (fractions.size() > most)
    fail("{} can have at most {} values, but has {}", name, most, fractions.size());
  for (const double each : fractions) {
    if (!(each >= 0 && each <= 1)) fail("{} must be from 0 to 1, but holds {}", name, each);
  }
}

}  // namespace voxpace
