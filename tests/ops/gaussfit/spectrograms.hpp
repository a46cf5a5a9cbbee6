#pragma once

// Inputs and checks that the tests of the pulse search share.

#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/gaussfit/reference.hpp"
#include "support/features.hpp"

namespace voxpace::test {

/// The power of Gaussian noise, averaged over some spectra, in float64.
inline Array noise(Random& random, const Dims& shape, int spectra = 1) {
  Array power = Array::zeros(DType::float64, shape);
  for (double& value : power.elements<f64>()) {
    for (int i = 0; i < spectra; ++i) value -= std::log(1 - random.real()) / spectra;
  }
  return power;
}

/// The power at one time in a line, which counts the bins of all batches in turn.
inline double& at(const Array& power, i64 line, i64 time) {
  const i64 bins = power.shape().back();
  return power.data<f64>()[(line / bins * power.shape()[power.rank() - 2] + time) * bins + line % bins];
}

inline void add_pulse(const Array& power, i64 line, i64 offset, double height,
                      const GaussFitOptions& options) {
  for (i64 time = 0; time < power.shape()[power.rank() - 2]; ++time) {
    const i64 distance = time / options.rebin - offset;
    at(power, line, time) += height * std::exp2(-std::pow(static_cast<double>(distance) / options.sigma, 2));
  }
}

inline Array converted(const Array& power, DType dtype, double scale = 1) {
  Array result(dtype, power.shape());
  visit_dtype(dtype, [&]<class T>(T) {
    const double most = dtype == DType::boolean ? 1 : static_cast<double>(std::numeric_limits<T>::max());
    for (i64 i = 0; i < power.size(); ++i) {
      const double value = power.data<f64>()[i] * scale;
      result.data<T>()[i] = static_cast<T>(is_float(dtype) ? value : std::min(value, most));
    }
  });
  return result;
}

/// float64 powers as the device takes them.
inline Array for_device(const Context& context, const Array& power) {
  return converted(power, usable(context, DType::float64));
}

/// Noise with a pulse in every third line.
inline Array pulses(Random& random, const Dims& shape, const GaussFitOptions& options,
                    DType dtype = DType::float32) {
  const Array power = noise(random, shape);
  const i64 spectra = shape[shape.size() - 2];
  for (i64 line = 0; line < power.size() / spectra; line += 3) {
    add_pulse(power, line, random.between(0, spectra / options.rebin - 1), random.real(2, 9), options);
  }
  return converted(power, dtype, is_float(dtype) || dtype == DType::boolean ? 1 : 10);
}

inline testing::AssertionResult is_right(const Context& context, const View& power,
                                         const GaussFitOptions& options) {
  return agrees(gaussfit(context, power, options), power, options);
}

inline void expect_same(const GaussFitResult& a, const GaussFitResult& b) {
  for (const auto& [name, values] : a.hits.columns()) EXPECT_TRUE(same_bits(values, b.hits[name])) << name;
  if (!a.best || !b.best) FAIL() << "there is no best fit";
  const Table best_a = table_of({&*a.best, 1});
  const Table best_b = table_of({&*b.best, 1});
  for (const auto& [name, values] : best_a.columns()) EXPECT_TRUE(same_bits(values, best_b[name])) << name;
  EXPECT_EQ(a.skipped_bins, b.skipped_bins);
  EXPECT_EQ(a.spectra_per_point, b.spectra_per_point);
}

}  // namespace voxpace::test
