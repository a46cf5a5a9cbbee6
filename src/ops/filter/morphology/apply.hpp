#pragma once

#include <vector>

#include "ops/filter/morphology/plan/plan.hpp"

namespace voxpace::morphology_detail {

/// A minimum or a maximum filter.
struct Step {
  Extreme extreme;
  Stencil stencil;
};

struct Recipe {
  /// Each works on the result of the one before.
  std::vector<Step> steps;
  /// Whether the last result is then subtracted from the input.
  bool subtracts = false;
};

/// A filter's body, for any device.
void apply(Job& job, const Recipe& recipe, const exec::FilterBox& box);

}  // namespace voxpace::morphology_detail
