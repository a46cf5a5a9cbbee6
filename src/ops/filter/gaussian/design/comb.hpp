#pragma once

// A Gaussian that spans its line needs no taps for all of its width. Beyond the ends, a line either repeats
// itself or is flat, so the Gaussian can be wrapped round one period, or have each tail gathered in one tap.

#include <vector>

#include "core/numbers.hpp"
#include "voxpace/border.hpp"

namespace voxpace::gaussian_detail {

/// Weights at equal distances. The middle one is at 0.
struct Comb {
  double spacing = 1;
  std::vector<double> weights = {};
};

/// Whether a line repeats itself beyond its ends. If not, it is flat there.
inline bool is_periodic(BorderMode mode) {
  return mode != BorderMode::nearest && mode != BorderMode::constant;
}

/// After how many samples a line repeats itself beyond its ends: 1 where it is flat.
i64 period_of(i64 length, BorderMode mode);

/// A derivative of a Gaussian, wrapped round a period, as the few terms of its Fourier series.
class WrappedGaussian {
 public:
  WrappedGaussian(double sigma, int order, i64 period);
  /// The weight of the sample that lies so far ahead.
  double operator()(double offset) const;

 private:
  double lowest_frequency_;
  bool is_odd_;
  std::vector<double> amplitudes_;
};

/// The same, sampled at most `widest_spacing` apart.
Comb wrapped_gaussian(double sigma, int order, i64 period, double widest_spacing);

/// The same without a period. Its tails are gathered in the first weights that are `radius` or more away.
Comb gathered_gaussian(double sigma, int order, double radius, double spacing);

}  // namespace voxpace::gaussian_detail
