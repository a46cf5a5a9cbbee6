#pragma once

#include <vector>

#include "ops/filter/gaussian/design/line_filter.hpp"

namespace voxpace::gaussian_detail {

/// What decides how a GPU cuts lines into pieces, and so how it rounds. A slab keeps that of its whole array.
struct LineLayout {
  i64 length = 0;
  /// The lines that are interleaved with each other.
  i64 interleaved = 1;
};

struct AxisFilter {
  int axis;
  LineFilter filter;
  LineLayout layout = {};
};

/// Checked options, as filters.
struct GaussianPlan {
  /// The type that the work is done in, and that of the result.
  DType real;
  DType result;
  /// Only the axes that change.
  std::vector<AxisFilter> filters = {};
  /// The value beyond constant borders, rounded to `real`; 0 if there are none.
  double outside = 0;
  NanPolicy nan = NanPolicy::propagate;
  /// Whether the types leave open that `result` cannot hold some value.
  bool may_not_fit = false;
  /// Whether ordinary samples can give a derivative that overflows `real`.
  bool may_overflow = false;
  /// Whether the caller knows that no sample is a gap, so that nothing waits for a check.
  bool has_ordinary_samples = false;
  /// Whether the samples were integers at first, so that the values between passes are finite.
  bool is_of_integers = false;

  bool has_constant_border() const;
  bool only_smooths() const;
  /// The value beyond constant borders once the first `count` filters have been applied.
  double outside_after(std::size_t count) const;
  /// The first of the filters with the most coarse grids, or null if none has any. Those whose next grid is
  /// mostly border come last.
  const AxisFilter* first_decimated() const;
  /// What is left to do once that has taken the array to its coarse grid.
  GaussianPlan coarser() const;
  /// What is left on the coarsest grid.
  GaussianPlan coarsest() const;
  /// The same filters for a part of the array, which has their halos.
  GaussianPlan for_part(const Dims& shape) const;
};

/// A sample of this magnitude or more stands for "no data".
inline constexpr double no_data_magnitude = 1e20;

/// Whether a type holds a value, once that is rounded.
bool holds_value(DType dtype, double value);

/// Throws ValueError or TypeError for options that make no sense for such an array. Plans that differ only in
/// orders up to their `leading_order` have the same coarse grids.
GaussianPlan make_plan(DType dtype, const Dims& shape, const GaussianOptions& options, int leading_order = 0);

}  // namespace voxpace::gaussian_detail
