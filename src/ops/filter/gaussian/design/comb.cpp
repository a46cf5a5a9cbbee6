#include "ops/filter/gaussian/design/comb.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>

#include "ops/filter/gaussian/design/bell.hpp"

namespace voxpace::gaussian_detail {

i64 period_of(i64 length, BorderMode mode) {
  if (!is_periodic(mode)) return 1;
  const i64 mirrored = mode == BorderMode::mirror ? std::max<i64>(2 * length - 2, 1) : 2 * length;
  return mode == BorderMode::wrap ? length : mirrored;
}

WrappedGaussian::WrappedGaussian(double sigma, int order, i64 period)
    : lowest_frequency_(2 * std::numbers::pi / static_cast<double>(period)), is_odd_(order == 1) {
  // A wave of more radians per sigma is damped to under 1e-17.
  constexpr double most_radians = 9;
  for (int wave = 0; wave * lowest_frequency_ * sigma < most_radians; ++wave) {
    const double frequency = wave * lowest_frequency_;
    amplitudes_.push_back((wave == 0 ? 1 : 2) * std::exp(-0.5 * std::pow(frequency * sigma, 2)) *
                          std::array{1.0, frequency, -frequency * frequency}[order] /
                          static_cast<double>(period));
  }
}

double WrappedGaussian::operator()(double offset) const {
  const std::complex<double> turn = std::polar(1.0, lowest_frequency_ * offset);
  std::complex<double> sum = 0;
  for (i64 wave = std::ssize(amplitudes_) - 1; wave >= 0; --wave) sum = sum * turn + amplitudes_[wave];
  return is_odd_ ? sum.imag() : sum.real();
}

Comb wrapped_gaussian(double sigma, int order, i64 period, double widest_spacing) {
  const double teeth = std::ceil(static_cast<double>(period) / widest_spacing);
  const auto radius = static_cast<i64>(teeth) / 2;
  const WrappedGaussian gaussian(sigma, order, period);
  Comb comb{static_cast<double>(period) / teeth};
  for (i64 i = -radius; i <= radius; ++i)
    comb.weights.push_back(comb.spacing * gaussian(static_cast<double>(i) * comb.spacing));
  if (static_cast<double>(comb.weights.size()) > teeth) {
    // The two ends are the same place.
    comb.weights.front() /= 2;
    comb.weights.back() /= 2;
  }
  return comb;
}

Comb gathered_gaussian(double sigma, int order, double radius, double spacing) {
  const auto last = static_cast<i64>(std::ceil(radius / spacing));
  const double step = spacing / sigma;
  const double unit = std::pow(sigma, -order) / std::sqrt(2 * std::numbers::pi);
  Comb comb{spacing, std::vector<double>(2 * last + 1)};
  for (i64 i = 1 - last; i < last; ++i)
    comb.weights[i + last] = unit * step * hermite_function(order, static_cast<double>(i) * step);

  if (order == 1) {
    // The integral of the tail, corrected to its sum by the Euler-Maclaurin formula.
    const double edge = (static_cast<double>(last) - 0.5) * step;
    const double tail = hermite_function(0, edge) - std::pow(step, 2) / 24 * hermite_function(2, edge) +
                        7 * std::pow(step, 4) / 5760 * hermite_function(4, edge);
    comb.weights.back() = unit * tail;
    comb.weights.front() = -unit * tail;
  } else {
    const double inside = std::reduce(comb.weights.begin(), comb.weights.end());
    comb.weights.front() = comb.weights.back() = (order == 0 ? std::max(1 - inside, 0.0) : -inside) / 2;
  }
  return comb;
}

}  // namespace voxpace::gaussian_detail
