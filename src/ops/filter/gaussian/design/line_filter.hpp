#pragma once

// The one-dimensional filter of each axis, designed in float64 for every device.

#include <algorithm>
#include <complex>
#include <memory>
#include <vector>

#include "core/numbers.hpp"
#include "ops/filter/gaussian/design/band.hpp"
#include "primitives/border.hpp"
#include "voxpace/gaussian.hpp"

namespace voxpace::gaussian_detail {

using std::max;
using std::min;

using Complex = std::complex<double>;

/// The largest radius at which two axes are filtered in one pass.
inline constexpr i64 largest_small_radius = 24;
/// The largest radius of a direct filter that has a Band.
inline constexpr i64 largest_band_radius = 96;

/// The function `weight * exp(-rate * x)`.
struct Term {
  Complex rate;
  Complex weight;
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
  /// If this is above `order`, the filter takes the coarse grids of that derivative, so that they can share
  /// them.
  int leading_order = 0;
  /// See for_cpu().
  bool is_for_cpu = false;

  bool operator==(const FilterRequest&) const = default;
};

struct Decimation;

/// It has `taps`, a `decimation`, `terms` or only a dense `band`. The default filter changes nothing.
struct LineFilter {
  i64 length = 1;
  int order = 0;
  BorderMode mode = BorderMode::nearest;
  /// What becomes of a constant 1.
  double gain = 1;
  /// The width in samples, and the factor that the spacing gives a derivative.
  double sigma = 0;
  double scale = 1;

  /// The weights of the samples from -radius() to radius(), folded so that none is more than a line away.
  std::vector<double> taps = {1};
  std::shared_ptr<const Band> band = {};

  std::shared_ptr<const Decimation> decimation = {};

  /// The weight of the sample k > 0 places back is the real part of their sum at k. Ahead it is parity()
  /// times that.
  std::vector<Term> terms = {};
  /// The weight of the sample itself, beside `terms`.
  double centre = 0;

  // Distances in samples.

  /// Beyond this, ordinary samples may be left out. Unlike the next two, it may exceed the length.
  i64 reach = 0;
  /// How far a NaN spoils.
  i64 nan_radius = 0;
  /// How far a no-data value counts.
  i64 support = 0;

  bool is_direct() const { return !taps.empty(); }
  bool is_recursive() const { return !terms.empty(); }
  bool changes_nothing() const { return taps.size() == 1 && taps[0] == 1; }
  i64 radius() const { return std::ssize(taps) / 2; }
  double parity() const { return order == 1 ? -1 : 1; }
  /// The neighbours that a stretch of the line needs on either side, whatever its samples.
  i64 halo() const { return std::min(std::max(reach, support), length); }
  /// A stretch that starts at a multiple of this has the coarse grids of the whole line.
  i64 alignment() const;
  int coarse_grids() const;
  /// How far a NaN spreads if it is filtered like a number, as weights of 0 pass it on too.
  i64 flood() const;
  Border border() const { return border_of(mode, length); }
  /// See Band.
  std::vector<double> step_weights() const { return weights_of_steps(taps, radius()); }
  /// No result is larger than this times the largest sample.
  double largest_gain() const;

  // With a decimation.

  /// The coarse samples beyond each end of the line, which hold its border.
  i64 margin() const;
  /// The position at which the window of the first coarse sample starts.
  i64 first_reduced() const;
  /// The filter of the coarse line.
  LineFilter coarse() const;
};

/// A filter in three steps: to a coarser grid, a filter there, and back.
struct Decimation {
  /// The length of the spline that both Bands apply, less one.
  i64 span;
  Band reduce;
  Band expand;
  LineFilter coarse;
  /// Whether the coarse line is far more margin than line. Such margins on two axes would multiply.
  bool is_mostly_border = false;

  i64 factor() const { return reduce.down; }
};

/// Throws ValueError if the method cannot take this sigma.
LineFilter design_filter(const FilterRequest& request);

/// A recursion as a direct filter that ends at its `support`, if that is shorter than the line.
LineFilter cut_at_support(LineFilter filter);

/// A filter that is as accurate, and spares the CPU the long margins of a decimation's coarse grid.
LineFilter for_cpu(const LineFilter& filter, DType real);

/// Any filter as folded taps with float64's accuracy. Empty if they would be more than a direct filter may
/// have.
std::vector<double> plain_taps(const LineFilter& filter);

/// 1 - exp(-exponent), accurate near 0.
Complex one_minus_decay(Complex exponent);

}  // namespace voxpace::gaussian_detail
