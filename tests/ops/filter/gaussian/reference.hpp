#pragma once

// Plain convolution in float64.

#include <vector>

#include "support/arrays.hpp"
#include "voxpace/gaussian.hpp"

namespace voxpace::test {

/// The weights of the samples from -radius to radius.
using Kernel = std::vector<double>;

/// The sampled Gaussian over its sum, or a derivative of that, as in SciPy.
Kernel gaussian_kernel(double sigma, int order, double truncate = 12);

/// The response of Young and van Vliet's two recursions to one sample, far from any border.
Kernel young_van_vliet_kernel(double sigma);

/// A dense array, as it goes through one filter after another.
struct Reference {
  explicit Reference(const View& input, double cval = 0);

  void convolve(int axis, const Kernel& kernel, BorderMode mode);

  Dims shape;
  std::vector<double> values;
  double outside;
  /// The largest magnitude of the input, times the absolute sums of the kernels so far.
  double scale = 0;
};

/// The reference for options that list a sigma, an order and a mode for every axis, or one for all.
Reference reference_gaussian(const View& input, const GaussianOptions& options);

/// The stated accuracy for such options, as a share of Reference::scale.
double stated_tolerance(DType real, int rank, const GaussianOptions& options);

/// Whether all elements are within `tolerance`, or else both NaN or the same infinity.
testing::AssertionResult near(const View& actual, const std::vector<double>& expected, double tolerance);

/// Whether `result` is as accurate as stated.
testing::AssertionResult is_accurate(const View& result, const View& input, const GaussianOptions& options);

/// A dense host array of this type.
Array array_as(DType dtype, const std::vector<double>& values, const Dims& shape);

/// An OpenCL device on the CPU spends most of a test compiling, so it gets fewer kinds of case.
inline bool compiles_slowly(const Context& context) {
  return context.device().id != "cpu" && !context.device().is_gpu;
}

inline std::vector<DType> real_dtypes(const Context& context) {
  if (compiles_slowly(context) || !context.device().has_float64) return {DType::float32};
  return {DType::float32, DType::float64};
}

inline constexpr std::array all_modes{BorderMode::reflect, BorderMode::mirror, BorderMode::nearest,
                                      BorderMode::wrap, BorderMode::constant};

}  // namespace voxpace::test
