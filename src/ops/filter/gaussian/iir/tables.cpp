#include "ops/filter/gaussian/iir/tables.hpp"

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

Complex endless_ones(const Term& term) { return root_weight(term) / one_minus_power(term, 1); }

/// Calls `visit(term, set)` for each pole. `set(factors, value)` sets that pole's entry.
template <class Visit>
void for_each_pole(const LineFilter& filter, const Visit& visit) {
  for (std::size_t k = 0; k < filter.terms.size(); ++k) {
    visit(filter.terms[k], [&](auto& factors, Complex value) {
      factors.re[k] = value.real();
      factors.im[k] = value.imag();
    });
  }
}

/// One pole's part of BorderTables. Each is the sum of a geometric series over the repeats of the line.
struct BorderFactors {
  Complex near_state = {}, far_state = {}, near_sample = {}, far_sample = {};
};

BorderFactors border_of(const Term& term, BorderMode mode, i64 length) {
  if (mode == BorderMode::constant || mode == BorderMode::nearest || length == 1) {
    return {.near_sample = endless_ones(term)};
  }
  if (mode == BorderMode::wrap) return {.far_state = 1.0 / one_minus_power(term, length)};
  if (mode == BorderMode::reflect) {
    const Complex near = 1.0 / one_minus_power(term, 2 * length);
    return {near, near * decay(term, length)};
  }
  const Complex near = 1.0 / (decay(term, 1) * one_minus_power(term, 2 * length - 2));
  const Complex far = near * decay(term, length - 1);
  return {near, far, -root_weight(term) * near, -root_weight(term) * far};
}

template <class Real>
Tables<Real>::ResultTables for_results(const LineFilter& filter) {
  return {.parity = static_cast<Real>(filter.parity()),
          .gain = static_cast<Real>(filter.gain),
          .overshoot = filter.order == 0 ? 0 : std::numeric_limits<Real>::infinity()};
}

}  // namespace

template <class Real>
auto Tables<Real>::power(const LineFilter& filter, i64 samples) -> Factors {
  Factors factors{};
  for_each_pole(filter, [&](const Term& term, const auto& set) { set(factors, decay(term, samples)); });
  return factors;
}

template <class Real>
auto Tables<Real>::all_ones(const LineFilter& filter) -> Factors {
  Factors factors{};
  for_each_pole(filter, [&](const Term& term, const auto& set) { set(factors, endless_ones(term)); });
  return factors;
}

template <class Real>
auto Tables<Real>::for_run(const LineFilter& filter, i64 samples) -> RunTables {
  RunTables tables{.power = power(filter, samples)};
  for_each_pole(filter, [&](const Term& term, const auto& set) {
    set(tables.ones, endless_ones(term) * one_minus_power(term, samples));
  });
  return tables;
}

template <class Real>
auto Tables<Real>::for_blocks(const LineFilter& filter) -> BlockTables {
  BlockTables tables{.run = for_run(filter, BLOCK), .results = for_results<Real>(filter)};
  std::array<double, BLOCK + 1> response{filter.centre};
  for_each_pole(filter, [&](const Term& term, const auto& set) {
    const Complex pole = decay(term, 1);
    std::array<Complex, BLOCK> weights{root_weight(term)};
    for (int i = 1; i < BLOCK; ++i) weights[i] = weights[i - 1] * pole;
    for (int i = 0; i < HALF_BLOCK; ++i) {
      set(tables.even[i], (weights[i] + weights[BLOCK - 1 - i]) / 2.0);
      set(tables.odd[i], (weights[i] - weights[BLOCK - 1 - i]) / 2.0);
    }
    for (int i = 0; i < BLOCK; ++i) response[i + 1] += (weights[0] * weights[i]).real();
  });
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
auto Tables<Real>::for_tail(const LineFilter& filter, i64 samples) -> TailTables {
  TailTables tables{.pole = power(filter, 1),
                    .run = for_run(filter, samples),
                    .centre = static_cast<Real>(filter.centre),
                    .results = for_results<Real>(filter)};
  for_each_pole(filter, [&](const Term& term, const auto& set) { set(tables.weight, root_weight(term)); });
  return tables;
}

template <class Real>
auto Tables<Real>::for_borders(const LineFilter& filter, double outside, bool padded) -> BorderTables {
  BorderTables tables{.is_constant = Real{filter.mode == BorderMode::constant ? 1.0F : 0.0F},
                      .outside = static_cast<Real>(outside)};
  for_each_pole(filter, [&](const Term& term, const auto& set) {
    const BorderFactors border = border_of(term, filter.mode, filter.length);
    set(tables.near_state, border.near_state);
    set(tables.far_state, border.far_state);
    set(tables.near_sample, border.near_sample);
    set(tables.far_sample, border.far_sample);
    set(tables.far_level,
        endless_ones(term) * (padded ? border.far_state - border.near_state * decay(term, filter.length)
                                     : border.far_state * one_minus_power(term, filter.length)));
  });
  return tables;
}

template struct Tables<f32>;
template struct Tables<f64>;

}  // namespace voxpace::gaussian_detail
