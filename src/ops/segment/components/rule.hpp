#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "exec/slabs.hpp"
#include "voxpace/components.hpp"

namespace voxpace::components_detail {

#include "ops/segment/components/grid.h"

/// What joins the samples of one call. Making one checks the options.
struct Rule {
  Rule(DType input_dtype, const Dims& whole_shape, const LabelOptions& options);
  Rule(const Dims& whole_shape, const FillHolesOptions& options);

  /// Of the whole array.
  Dims shape;
  Dims axes;
  int connectivity;
  ValueType value_type = {};
  /// Whether the components are of zeros, and those that touch a border are one with the outside.
  bool finds_holes = false;
};

/// Every step of -1, 0 or 1 along each of `axes` that moves along at most `most_moves`, the fewest first.
std::vector<Dims> steps_along(const Dims& axes, int rank, int most_moves);

/// A section of the array that is dense in `order`, as kernels see it.
Grid grid_of(const Rule& rule, const Section& block, const Dims& order);

/// The rows that touch each of its rows and lie before it, the nearest first.
std::vector<Neighbour> neighbours_of(const Rule& rule, const Dims& block_shape, const Dims& order);

/// Throws TypeError unless labels may have this type.
void check_label_dtype(std::string_view name, DType dtype);

/// The type that was asked for, or else the default. Throws ValueError if it cannot hold the count.
DType label_dtype(std::optional<DType> asked, i64 count);

}  // namespace voxpace::components_detail
