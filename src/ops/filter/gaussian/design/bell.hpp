#pragma once

// The taps of a Gaussian, and the B-splines that let a wide one be applied on a coarser grid.
//
// A spline takes the line to that grid, and another takes the results back. What is left to do between them
// is nearly a Gaussian again: the cumulants of kernels add up, so it has the whole's less the splines'.

#include <array>
#include <vector>

#include "core/numbers.hpp"
#include "ops/filter/gaussian/design/comb.hpp"

namespace voxpace::gaussian_detail {

/// A bell-shaped kernel, or a derivative of it, in samples of its grid.
struct Bell {
  /// The even cumulants: the variance, the fourth, and so on. A Gaussian has only the first.
  std::array<double, 6> cumulants;
  int order;
  /// If this has weights, the kernel is the bell convolved with it.
  Comb comb = {};

  double sigma() const;
};

/// exp(-x² / 2) times the Hermite polynomial of a degree, which is that derivative of it but for the sign.
double hermite_function(int degree, double x);

/// The sampled bell, with the moments of a true derivative at any sigma. It is cut where it loses the share
/// `lost_moment` of the moment that defines it.
std::vector<double> taps_of(const Bell& bell, double lost_moment);

/// A bell of order 0 about any place, at the samples from `first` on. They add up to 1.
struct PlacedBell {
  PlacedBell(const Bell& bell, double middle, double lost_moment);

  i64 first;
  std::vector<double> weights;
};

/// A box of `factor` samples, convolved with itself until there are `boxes`. Such a kernel keeps polynomials
/// of a lower degree, and gives no signal more extremes than it had.
struct Spline {
  i64 factor;
  int boxes;

  i64 span() const { return boxes * (factor - 1); }
  std::vector<double> weights() const;
};

/// The shortest spline for a grid `factor` times coarser that keeps a bell's error from aliasing below
/// `share`. It has no boxes if there is none.
Spline spline_for(const Bell& bell, i64 factor, double share);

/// The bell that is left for the coarse grid.
Bell between_splines(Bell bell, const Spline& spline);

}  // namespace voxpace::gaussian_detail
