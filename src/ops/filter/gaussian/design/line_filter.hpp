#pragma once

// The one-dimensional filter of each axis, designed in float64 for every device.

#include <algorithm>
#include <complex>
#include <vector>

#include "core/numbers.hpp"
#include "primitives/border.hpp"
#include "voxpace/gaussian.hpp"

namespace voxpace::gaussian_detail {

using std::max;
using std::min;

using Complex = std::complex<double>;

/// The largest radius for which a direct kernel beats the recursion.
inline constexpr i64 largest_small_radius = 16;

/// The function `weight * exp(-rate * x)`.
struct Term {
  Complex rate;
  Complex weight;
};

/// The part of a fit from about 6 sigma on, which is more error than Gaussian.
struct Ripple {
  /// A real term that is nowhere below its magnitude.
  Term bound = {1, 0};
  /// Its summed magnitude on both sides.
  double total = 0;
};

/// What the caller asked for along one axis.
struct FilterRequest {
  i64 length;
  /// In samples, and above 0.
  double sigma;
  double spacing;
  int order;
  BorderMode mode;
  GaussianMethod method;
  double truncate;
  /// The type that it is computed in.
  DType real;
};

/// Either `taps` or `terms` is empty. The default filter changes nothing.
struct LineFilter {
  i64 length = 1;
  int order = 0;
  BorderMode mode = BorderMode::nearest;

  /// The weights of the samples from -radius() to radius(), folded so that none is more than a line away.
  std::vector<double> taps = {1};
  /// The weight of the sample k > 0 places back is the real part of their sum at k. Ahead it is parity()
  /// times that.
  std::vector<Term> terms = {};
  /// The weight of the sample itself, beside `terms`.
  double centre = 0;
  /// What becomes of a constant 1.
  double gain = 1;
  Ripple ripple = {};
  /// Where a block's samples vary by more than this share of the range, a recursion's errors cannot take its
  /// results out of the range.
  double flatness = 1;

  // Distances in samples.

  /// Beyond this, ordinary samples may be left out. Unlike the next two, it may exceed the length.
  i64 reach = 0;
  /// How far a NaN spoils.
  i64 nan_radius = 0;
  /// How far a no-data value counts.
  i64 support = 0;

  bool is_recursive() const { return !terms.empty(); }
  bool changes_nothing() const { return taps.size() == 1 && taps[0] == 1; }
  i64 radius() const { return std::ssize(taps) / 2; }
  double parity() const { return order == 1 ? -1 : 1; }
  /// The neighbours that a stretch of the line needs on either side, whatever its samples.
  i64 halo() const { return std::min(std::max(reach, support), length); }
  Border border() const { return border_of(mode, length); }
  /// `taps` as the weights of the steps from each sample to the next, to be added to `gain` times the sample
  /// itself. That form is exact on a flat ground, and its rounding errors cannot leave the samples' range.
  std::vector<double> step_weights() const;
  /// No result is larger than this times the largest sample.
  double largest_gain() const;
};

/// Throws ValueError if the method cannot take this sigma.
LineFilter design_filter(const FilterRequest& request);

/// 1 - exp(-exponent), accurate near 0.
Complex one_minus_decay(Complex exponent);

}  // namespace voxpace::gaussian_detail
