#pragma once

#include "exec/filter.hpp"
#include "voxpace/compare.hpp"

namespace voxpace::compare_detail {

#include "ops/filter/compare/outcomes.h"

/// A comparison with any number, restated as one with an element of the input's own type.
struct Rule {
  /// That element, on the host.
  Array pivot;
  Outcomes outcomes;
};

Rule rule_for(DType dtype, Comparison comparison, Number number);

void compare_on_cpu(Job& job, const exec::FilterBox& box, const Rule& rule);
void compare_on_gpu(Job& job, const exec::FilterBox& box, const Rule& rule);

}  // namespace voxpace::compare_detail
