#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "voxpace/array.hpp"
#include "voxpace/border.hpp"
#include "voxpace/context.hpp"

namespace voxpace {

enum class GaussianMethod : std::uint8_t {
  /// A direct kernel for a small sigma, and otherwise a method whose cost does not grow with it.
  automatic,
  /// Convolution with SciPy's kernel, cut at `truncate`. Its cost grows with sigma.
  direct,
  /// The third-order recursion of Young and van Vliet (1995), which is a few percent off a Gaussian.
  young_van_vliet,
};

/// The method named "auto", "direct" or "young-van-vliet". Throws ValueError for any other name.
GaussianMethod gaussian_method_named(std::string_view name);

/// Each list holds one value for all of `axes`, or one for each in the same order.
struct GaussianOptions {
  /// The standard deviation, in the unit of `spacing`. 0 leaves an axis alone.
  std::vector<double> sigma = {};
  /// 0 smooths; 1 and 2 take that derivative of the smoothed array.
  std::vector<int> order = {0};
  /// What lies beyond the borders.
  std::vector<BorderMode> mode = {BorderMode::reflect};
  /// The value beyond a `constant` border.
  double cval = 0;
  /// The axes to filter; by default all.
  AxisChoice axes = {};
  /// The distance between samples. It scales derivatives too. It may also hold one value per array axis.
  std::vector<double> spacing = {1};
  GaussianMethod method = GaussianMethod::automatic;
  /// For `direct` alone: the kernel's radius in sigmas, by default 4.
  std::optional<double> truncate = {};
  /// With `propagate`, a NaN or infinity makes the results within 4 sigma NaN. `omit` leaves it out.
  NanPolicy nan = NanPolicy::propagate;
  /// The result's type. By default float64 for float64 and for integers of 32 bits or more, else float32.
  std::optional<DType> dtype = {};
  /// The full width at half the maximum, in place of `sigma`.
  std::vector<double> fwhm = {};
  /// Only the samples where this is not zero count, and the results elsewhere are 0. It is broadcast to the
  /// input's shape as in NumPy. Beyond a `constant` border, nothing counts.
  std::optional<View> mask = {};
};

/// The input convolved with a Gaussian or its derivatives. The result is where the input is.
/// Smoothing stays within the input's range, and is exact where all samples within about 6 sigma are equal.
/// Throws ValueError for a result that its type cannot hold, and TypeError for a derivative into an unsigned
/// type.
Array gaussian(const Context& context, const View& input, const GaussianOptions& options);

/// The same, written into `out`, which may be the input or overlap it. Integers are rounded.
void gaussian(const Context& context, const View& input, const View& out, const GaussianOptions& options);

/// For each axis of an array of this type and shape, how many neighbouring samples a chunk needs on either
/// side for its result to keep the stated accuracy. It is never more than the axis is long.
Dims gaussian_halo(DType dtype, const Dims& shape, const GaussianOptions& options);

}  // namespace voxpace
