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
  /// Whether the last result is then subtracted from the input, or from a second input if there is one.
  bool subtracts = false;
};

/// For an array of this type and shape, or for parts of it.
exec::Filter filter_of(const Recipe& recipe, DType dtype, const Dims& shape);

}  // namespace voxpace::morphology_detail
