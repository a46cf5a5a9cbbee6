#pragma once

/// @file
/// Features made of the derivatives of a Gaussian: edges, spots and ridges.
///
/// Each result is where the input is. It is float64 for float64 and for integers of 32 bits or more, and
/// otherwise float32. An `out` may be of either type, which the work is then done in, and may overlap the
/// input. The derivatives are as accurate as those of `gaussian`, so a flat ground gives exactly 0, and a NaN
/// or an infinity makes the results within 4 sigma NaN.

#include <vector>

#include "voxpace/array.hpp"
#include "voxpace/border.hpp"
#include "voxpace/context.hpp"

namespace voxpace {

/// Each list holds one value for all of `axes`, or one for each in the same order.
struct FeatureOptions {
  /// The Gaussian's standard deviation, in the unit of `spacing`. 0 leaves an axis out.
  std::vector<double> sigma;
  /// What lies beyond the borders.
  std::vector<BorderMode> mode = {BorderMode::reflect};
  /// The value beyond a `constant` border.
  double cval = 0;
  /// The axes that form one image. The others are a batch.
  AxisChoice axes = {};
  /// The distance between samples. It scales derivatives too. It may also hold one value per array axis.
  std::vector<double> spacing = {1};
};

/// The length of the gradient of the smoothed input.
Array gradient_magnitude(const Context& context, const View& input, const FeatureOptions& options);
void gradient_magnitude(const Context& context, const View& input, const View& out,
                        const FeatureOptions& options);

/// The sum of the second derivatives of the smoothed input. It is negative on a bright spot.
Array laplace(const Context& context, const View& input, const FeatureOptions& options);
void laplace(const Context& context, const View& input, const View& out, const FeatureOptions& options);

/// The eigenvalues of the matrix of second derivatives along 2 or 3 axes. They lie along a new first axis,
/// from the highest to the lowest.
Array hessian_eigenvalues(const Context& context, const View& input, const FeatureOptions& options);
void hessian_eigenvalues(const Context& context, const View& input, const View& out,
                         const FeatureOptions& options);

}  // namespace voxpace
