#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <vector>

#include "core/numbers.hpp"
#include "voxpace/gaussfit.hpp"

namespace voxpace::gaussfit_detail {

// What fit.h takes from the kernel dialect.
using std::cbrt;
using std::clamp;
using std::log;
using std::max;
using std::sqrt;
inline u32 f32_bits(f32 value) { return std::bit_cast<u32>(value); }
inline f32 f32_from_bits(u32 bits) { return std::bit_cast<f32>(bits); }
#define FUNCTION inline
#define GLOBAL
#define LOCAL
#include "ops/gaussfit/fit.h"
#undef FUNCTION
#undef GLOBAL
#undef LOCAL

/// Tables are padded for steps of this many values.
inline constexpr i32 most_lanes = 16;

/// A search whose arguments have been checked, with the constants and tables that every device uses.
struct SearchPlan {
  GaussFitOptions options;
  double spectra_per_point;
  FitModel model;
  /// What to add to a Fit's score.
  double score_shift;
  /// The curve over the 2 × half_width + 1 points of the core, scaled to a sum of 1.
  std::vector<f32> core_weights;
  /// For each offset from the first: it passes the peak gate if the weighted core plus this times the sum of
  /// the wings is at least 0. The padding is NaN, which never passes.
  std::vector<f32> wing_weights;
  /// The square root of the curve, for distances from -length on.
  std::vector<f32> root_curve;

  i32 offsets() const { return model.length - 2 * model.half_width; }
};

/// `options` must have passed check_gaussfit for a shape of this many spectra.
SearchPlan plan_search(i64 spectra, const GaussFitOptions& options, double spectra_per_point);

struct SearchResult {
  /// In order of index: the fits to list, the best one, and any others that were the best for a time.
  std::vector<Fit> fits;
  i64 skipped_lines = 0;
  /// The first line that holds a negative power.
  std::optional<i64> negative_line = {};
  /// Whether a GPU gave up, because powers that it co-added while searching might overflow.
  bool may_overflow = false;
};

}  // namespace voxpace::gaussfit_detail
