#include "ops/filter/gaussian/tables.hpp"

#include <array>
#include <limits>

namespace voxpace::gaussian_detail {
namespace {

Complex decay(const Term& term, i64 samples) { return std::exp(-term.rate * static_cast<double>(samples)); }

Complex one_minus_power(const Term& term, i64 samples) {
  return one_minus_decay(term.rate * static_cast<double>(samples));
}

/// The w of tables.h.
Complex root_weight(const Term& term) { return std::sqrt(term.weight * decay(term, 1)); }

template <class Factors>
void set(Factors& factors, std::size_t pole, Complex value) {
  factors.re[pole] = value.real();
  factors.im[pole] = value.imag();
}

double least_result(const Filter& filter) {
  return filter.order == 0 ? 0 : -std::numeric_limits<double>::infinity();
}

/// One pole's part of EndTables. Each is the sum of a geometric series over the repeats of the line.
struct Border {
  Complex near_state = {}, far_state = {}, near_sample = {}, far_sample = {}, outside = {};
};

Border border_of(const Term& term, BorderMode mode, i64 length) {
  const Complex w = root_weight(term);
  if (mode == BorderMode::constant) return {.outside = w / one_minus_power(term, 1)};
  if (mode == BorderMode::nearest || length == 1) return {.near_sample = w / one_minus_power(term, 1)};
  if (mode == BorderMode::wrap) return {.far_state = 1.0 / one_minus_power(term, length)};
  if (mode == BorderMode::reflect) {
    const Complex near = 1.0 / one_minus_power(term, 2 * length);
    return {near, near * decay(term, length)};
  }
  const Complex near = 1.0 / (decay(term, 1) * one_minus_power(term, 2 * length - 2));
  const Complex far = near * decay(term, length - 1);
  return {near, far, -w * near, -w * far};
}

}  // namespace

template <class Real>
auto Tables<Real>::power(const Filter& filter, i64 samples) -> Factors {
  Factors factors{};
  for (std::size_t k = 0; k < filter.terms.size(); ++k) set(factors, k, decay(filter.terms[k], samples));
  return factors;
}

template <class Real>
auto Tables<Real>::for_blocks(const Filter& filter) -> BlockTables {
  BlockTables tables{.power = power(filter, BLOCK),
                     .parity = static_cast<Real>(filter.parity()),
                     .least = static_cast<Real>(least_result(filter))};
  std::array<double, BLOCK + 1> response{filter.centre};
  for (std::size_t k = 0; k < filter.terms.size(); ++k) {
    const Complex pole = decay(filter.terms[k], 1);
    std::array<Complex, BLOCK> weights{root_weight(filter.terms[k])};
    for (int i = 1; i < BLOCK; ++i) weights[i] = weights[i - 1] * pole;
    for (int i = 0; i < BLOCK; ++i) response[i + 1] += (weights[0] * weights[i]).real();
    for (int i = 0; i < HALF_BLOCK; ++i) {
      set(tables.even[i], k, (weights[i] + weights[BLOCK - 1 - i]) / 2.0);
      set(tables.odd[i], k, (weights[i] - weights[BLOCK - 1 - i]) / 2.0);
    }
  }
  const auto weight_at = [&](int back) {
    return back >= 0 ? response[back] : filter.parity() * response[-back];
  };
  for (int i = 0; i < HALF_BLOCK; ++i) {
    for (int j = 0; j < HALF_BLOCK; ++j) {
      const double mirrored = filter.parity() * weight_at(i - (BLOCK - 1 - j));
      tables.own_even[j][i] = (weight_at(i - j) + mirrored) / 2;
      tables.own_odd[j][i] = (weight_at(i - j) - mirrored) / 2;
    }
  }
  return tables;
}

template <class Real>
auto Tables<Real>::for_ends(const Filter& filter, double outside) -> EndTables {
  EndTables tables{.pole = power(filter, 1),
                   .outside_value = static_cast<Real>(filter.mode == BorderMode::constant ? outside : 0),
                   .centre = static_cast<Real>(filter.centre),
                   .parity = static_cast<Real>(filter.parity()),
                   .least = static_cast<Real>(least_result(filter))};
  for (std::size_t k = 0; k < filter.terms.size(); ++k) {
    const Border border = border_of(filter.terms[k], filter.mode, filter.length);
    set(tables.weight, k, root_weight(filter.terms[k]));
    set(tables.near_state, k, border.near_state);
    set(tables.far_state, k, border.far_state);
    set(tables.near_sample, k, border.near_sample);
    set(tables.far_sample, k, border.far_sample);
    set(tables.outside, k, border.outside * outside);
  }
  return tables;
}

template struct Tables<f32>;
template struct Tables<f64>;

}  // namespace voxpace::gaussian_detail
